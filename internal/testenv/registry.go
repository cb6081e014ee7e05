package testenv

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"golang.org/x/mod/sumdb/dirhash"
)

// RegistryToken is what a module registry accepts.
const RegistryToken = "canary-registry-token.7Qx"

// Providers come for this machine, and as stand-ins for one other platform.
const (
	Platform      = runtime.GOOS + "_" + runtime.GOARCH
	OtherPlatform = "darwin_arm64"
)

// ModuleRegistry serves version 1.0.0 of PrivateModule to those who have the token.
type ModuleRegistry struct {
	*TLSServer
	// Source is the module's source address.
	Source string
}

// StartModuleRegistry starts a server that ends with the test.
func StartModuleRegistry(t T) *ModuleRegistry {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/terraform.json", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, jsonObject{"modules.v1": "/modules/"})
	})
	mux.HandleFunc("/modules/team/greeting/generic/", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+RegistryToken:
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/versions"):
			replyJSON(w, jsonObject{"modules": []jsonObject{{"versions": []jsonObject{{"version": "1.0.0"}}}}})
		default:
			w.Header().Set("X-Terraform-Get", "https://"+r.Host+"/greeting.zip")
			w.WriteHeader(http.StatusNoContent)
		}
	})
	mux.HandleFunc("/greeting.zip", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(zipOfFile("main.tf", []byte(PrivateModule)))
	})
	server := StartTLS(t, mux)
	return &ModuleRegistry{TLSServer: server, Source: server.Host + "/team/greeting/generic"}
}

// Package is one provider release for one platform.
type Package struct {
	Name, Version, Platform string
	program                 []byte
	zip                     func() []byte
	sum                     func() string
}

// NewPackage returns a package whose one file holds program.
func NewPackage(name, version, platform string, program []byte) *Package {
	p := &Package{Name: name, Version: version, Platform: platform, program: program}
	p.zip = sync.OnceValue(func() []byte { return zipOfFile(p.programName(), program) })
	p.sum = sync.OnceValue(func() string { return fmt.Sprintf("%x", sha256.Sum256(p.zip())) })
	return p
}

// StandIn returns a small package that installs but cannot run.
func StandIn(name, version, platform string) *Package {
	return NewPackage(name, version, platform, fmt.Appendf(nil, "#!/bin/false\n%s %s %s\n", name, version, platform))
}

var realPackages sync.Map

// RealPackage returns a provider that `make tools` installed. It is read and zipped once.
func RealPackage(t T, name, version string) *Package {
	t.Helper()
	path := Tool(t, "providers", "registry.terraform.io", "hashicorp", name, version, Platform, "terraform-provider-"+name+"_v"+version)
	p, known := realPackages.Load(path)
	if !known {
		program, err := os.ReadFile(path)
		must(t, err)
		p, _ = realPackages.LoadOrStore(path, NewPackage(name, version, Platform, program))
	}
	return p.(*Package)
}

func (p *Package) programName() string { return "terraform-provider-" + p.Name + "_v" + p.Version }

func (p *Package) zipName() string {
	return fmt.Sprintf("terraform-provider-%s_%s_%s.zip", p.Name, p.Version, p.Platform)
}

// H1 returns the lock file's checksum of the package's content.
func (p *Package) H1() string {
	hash, _ := dirhash.Hash1([]string{p.programName()}, func(string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(p.program)), nil
	})
	return hash
}

// ZH returns the lock file's checksum of the package's zip file.
func (p *Package) ZH() string { return "zh:" + p.sum() }

// Unpack adds the package to a filesystem mirror or plugin cache, under HOST/NAMESPACE.
func (p *Package) Unpack(t T, mirror, prefix string) {
	t.Helper()
	writeMirrorFile(t, filepath.Join(mirror, prefix, p.Name, p.Version, p.Platform, p.programName()), p.program)
}

// Pack adds the package's zip file to a filesystem mirror, under HOST/NAMESPACE.
func (p *Package) Pack(t T, mirror, prefix string) {
	t.Helper()
	writeMirrorFile(t, filepath.Join(mirror, prefix, p.Name, p.zipName()), p.zip())
}

func writeMirrorFile(t T, path string, content []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, content, 0o755))
}

// ProviderServer serves packages under every host name and namespace.
type ProviderServer struct {
	*TLSServer
	// MirrorURL is the base of a network mirror. A registry has none.
	MirrorURL string
	// CLIConfig makes an engine install providers from this server and ask no other.
	CLIConfig string
}

// StartNetworkMirror starts a server that ends with the test.
func StartNetworkMirror(t T, packages ...*Package) *ProviderServer {
	t.Helper()
	mux := serveZips(packages)
	mux.HandleFunc("/mirror/{host}/{namespace}/{name}/{file}", func(w http.ResponseWriter, r *http.Request) {
		versions, archives := jsonObject{}, jsonObject{}
		for _, p := range packagesNamed(packages, r.PathValue("name")) {
			versions[p.Version] = jsonObject{}
			if r.PathValue("file") == p.Version+".json" {
				archives[p.Platform] = jsonObject{"url": "/zips/" + p.zipName()}
			}
		}
		switch {
		case r.PathValue("file") == "index.json" && len(versions) > 0:
			replyJSON(w, jsonObject{"versions": versions})
		case len(archives) > 0:
			replyJSON(w, jsonObject{"archives": archives})
		default:
			http.NotFound(w, r)
		}
	})
	server := StartTLS(t, mux)
	url := server.URL + "/mirror/"
	return &ProviderServer{server, url, fmt.Sprintf("provider_installation {\n  network_mirror {\n    url = %q\n  }\n}\n", url)}
}

// The oldest engine reads only RSA keys.
var registrySigner = sync.OnceValues(func() (*openpgp.Entity, error) {
	return openpgp.NewEntity("test registry", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoRSA, RSABits: 2048})
})

// StartProviderRegistry starts a registry that signs its packages and ends with
// the test. Its CLIConfig puts it in the place of both public registries.
func StartProviderRegistry(t T, packages ...*Package) *ProviderServer {
	t.Helper()
	signer, err := registrySigner()
	must(t, err)
	var key strings.Builder
	armored, _ := armor.Encode(&key, openpgp.PublicKeyType, nil)
	must(t, signer.Serialize(armored))
	armored.Close()
	mux := serveZips(packages)
	mux.HandleFunc("/.well-known/terraform.json", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, jsonObject{"providers.v1": "/providers/"})
	})
	mux.HandleFunc("/providers/{namespace}/{name}/versions", func(w http.ResponseWriter, r *http.Request) {
		var versions []jsonObject
		for _, p := range packagesNamed(packages, r.PathValue("name")) {
			versions = append(versions, jsonObject{"version": p.Version, "protocols": []string{"5.0"}})
		}
		replyJSON(w, jsonObject{"versions": versions})
	})
	mux.HandleFunc("/providers/{namespace}/{name}/{version}/download/{os}/{arch}", func(w http.ResponseWriter, r *http.Request) {
		for _, p := range packagesNamed(packages, r.PathValue("name")) {
			if p.Version == r.PathValue("version") && p.Platform == r.PathValue("os")+"_"+r.PathValue("arch") {
				sums := "/sums/" + p.Name + "/" + p.Version
				replyJSON(w, jsonObject{
					"protocols": []string{"5.0"}, "os": r.PathValue("os"), "arch": r.PathValue("arch"),
					"filename": p.zipName(), "download_url": "/zips/" + p.zipName(), "shasum": p.sum(),
					"shasums_url": sums + "/list", "shasums_signature_url": sums + "/signature",
					"signing_keys": jsonObject{"gpg_public_keys": []jsonObject{{"key_id": signer.PrimaryKey.KeyIdString(), "ascii_armor": key.String()}}},
				})
				return
			}
		}
		http.NotFound(w, r)
	})
	mux.HandleFunc("/sums/{name}/{version}/{file}", func(w http.ResponseWriter, r *http.Request) {
		var list bytes.Buffer
		for _, p := range packagesNamed(packages, r.PathValue("name")) {
			if p.Version == r.PathValue("version") {
				fmt.Fprintf(&list, "%s  %s\n", p.sum(), p.zipName())
			}
		}
		if r.PathValue("file") == "list" {
			_, _ = list.WriteTo(w)
		} else if err := openpgp.DetachSign(w, signer, &list, nil); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	server := &ProviderServer{TLSServer: StartTLS(t, mux)}
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		server.CLIConfig += fmt.Sprintf("host %q {\n  services = {\n    \"providers.v1\" = %q\n  }\n}\n", host, server.URL+"/providers/")
	}
	return server
}

func packagesNamed(packages []*Package, name string) []*Package {
	var named []*Package
	for _, p := range packages {
		if p.Name == name {
			named = append(named, p)
		}
	}
	return named
}

func serveZips(packages []*Package) *http.ServeMux {
	mux := http.NewServeMux()
	for _, p := range packages {
		mux.HandleFunc("/zips/"+p.zipName(), func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(p.zip()) })
	}
	return mux
}

// zipOfFile stores without compression, which would take seconds. Writing to memory cannot fail.
func zipOfFile(name string, content []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	header := &zip.FileHeader{Name: name, Method: zip.Store}
	header.SetMode(0o755)
	file, _ := archive.CreateHeader(header)
	_, _ = file.Write(content)
	archive.Close()
	return out.Bytes()
}

type jsonObject map[string]any

func replyJSON(w http.ResponseWriter, body jsonObject) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
