package providers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
)

// source is one place that init installs providers from.
type source struct {
	// kind is the name of its block in a CLI configuration.
	kind string
	// location is a mirror's directory or URL.
	location string
}

func (s source) String() string {
	switch s.kind {
	case direct:
		return "the registry"
	case filesystemMirror, networkMirror:
		return "the mirror " + s.printable()
	}
	return "the " + s.kind
}

// printable leaves out the credentials that a URL may hold.
func (s source) printable() string {
	if s.kind != networkMirror {
		return s.location
	}
	u, err := url.Parse(s.location)
	if err != nil {
		return "URL"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

// sources lists where init looks for a provider, in its order.
func (r *run) sources(address string) []source {
	var methods settings
	for _, dir := range r.pluginDirs {
		methods = append(methods, directoryBlock(dir))
	}
	if block, ok := r.settings.find(installation); ok && len(methods) == 0 {
		methods = block.body
	} else if len(methods) == 0 {
		methods = append(r.place().impliedMirrors(), setting{name: direct})
	}
	var sources []source
	for _, method := range methods {
		include := method.body.strings("include")
		if method.name == devOverrides || r.matches(method.body.strings("exclude"), address) || len(include) > 0 && !r.matches(include, address) {
			continue
		}
		sources = append(sources, source{method.name, r.place().abs(method.body.text("path")) + method.body.text("url")})
	}
	return sources
}

func (r *run) matches(patterns []string, address string) bool {
	host := "registry.terraform.io/"
	if r.OpenTofu {
		host = "registry.opentofu.org/"
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.Count(pattern, "/") == 1 {
			pattern = host + pattern
		}
		matched, _ := path.Match(strings.ToLower(pattern), address)
		return matched
	})
}

// usualPlatforms are tried on a remote source, likeliest first. A lock file
// does not say which platforms its checksums belong to.
var usualPlatforms = []string{
	"darwin_arm64", "darwin_amd64", "windows_amd64", "linux_amd64", "linux_arm64",
	"windows_arm64", "freebsd_amd64", "linux_arm", "linux_386", "windows_386",
}

// otherPlatforms lists the platforms, besides ours, worth asking the source for.
func (s source) otherPlatforms(entry locked) []string {
	platforms := slices.Clone(usualPlatforms)
	if s.kind == filesystemMirror {
		platforms = nil
		for _, dir := range below(filepath.Join(s.location, entry.Address, entry.Version), 1) {
			platforms = append(platforms, filepath.Base(dir))
		}
		for _, file := range below(filepath.Join(s.location, entry.Address), 1) {
			if rest, ok := strings.CutPrefix(filepath.Base(file), zipPrefix(entry)); ok {
				platforms = append(platforms, strings.TrimSuffix(rest, ".zip"))
			}
		}
		slices.Sort(platforms)
	}
	return slices.DeleteFunc(slices.Compact(platforms), func(p string) bool { return p == platform })
}

func zipPrefix(entry locked) string {
	return "terraform-provider-" + path.Base(entry.Address) + "_" + entry.Version + "_"
}

// checksums describes one platform's package at a source.
type checksums struct {
	hashes []string
	zipped bool
}

// checksumsAt computes checksums from the package itself, never from what a
// mirror claims. It fails if the source has no such package.
func (r *run) checksumsAt(ctx context.Context, from source, entry locked, platform string) (checksums, error) {
	if from.kind != filesystemMirror {
		hashes, err := r.lockInScratch(ctx, from, entry, platform)
		return checksums{hashes, true}, err
	}
	if dir := filepath.Join(from.location, entry.Address, entry.Version, platform); isDir(dir) {
		hash, err := hashDir(dir)
		return checksums{[]string{hash}, false}, err
	}
	hashes, err := hashZip(filepath.Join(from.location, entry.Address, zipPrefix(entry)+platform+".zip"))
	return checksums{hashes, true}, err
}

func hashDir(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return dirhash.HashDir(dir, "", dirhash.Hash1)
}

func hashZip(path string) ([]string, error) {
	content, err := dirhash.HashZip(path, dirhash.Hash1)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return nil, err
	}
	return []string{content, fmt.Sprintf("%s%x", zipScheme, sum.Sum(nil))}, nil
}

// lockInScratch leaves discovery, tokens and signatures to the engine. The
// module has no lock file, so every checksum that comes back is the source's.
func (r *run) lockInScratch(ctx context.Context, from source, entry locked, platform string) ([]string, error) {
	dir, err := os.MkdirTemp(r.TempDir, "lock")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	module := fmt.Sprintf("terraform {\n  required_providers {\n    locked = { source = %q, version = %q }\n  }\n}\n", entry.Address, entry.Version)
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600); err != nil {
		return nil, err
	}
	env := map[string]string{"TF_CLI_CONFIG_FILE": r.place().namedFile()}
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_providers", "TF_CLI_ARGS_providers_lock", "TF_DATA_DIR", "TF_WORKSPACE", "TF_ENCRYPTION", cacheVariable} {
		env[name] = ""
	}
	for _, name := range []string{"SSL_CERT_FILE", "NETRC"} {
		if r.Env[name] != "" {
			env[name] = r.place().abs(r.Env[name])
		}
	}
	args := []string{"providers", "lock", "-no-color", "-platform=" + platform}
	if from.kind == networkMirror {
		mirror := strings.TrimSuffix(from.location, "/") + "/"
		if mirror == from.printable() || mirror == from.printable()+"/" {
			args = append(args, "-net-mirror="+mirror)
		} else {
			// This URL holds credentials, and any process can read a command line.
			env["TF_CLI_ARGS_providers_lock"] = "'-net-mirror=" + strings.ReplaceAll(mirror, "'", "%27") + "'"
		}
	}
	if err := r.retrying(ctx, "providers lock", func() error { return r.Engine.Run(ctx, dir, env, args...) }); err != nil {
		return nil, err
	}
	return readLock(dir)[entry.Address].Hashes, nil
}
