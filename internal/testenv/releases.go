package testenv

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// ReleaseMode is how a release server behaves.
type ReleaseMode int

// The modes. Indexes are served in all of them.
const (
	ReleasesGood      ReleaseMode = iota
	ReleasesTampered              // an archive differs from its signed checksum
	ReleasesForged                // the checksums differ from what was signed
	ReleasesTruncated             // the connection ends half way through an archive
	ReleasesMissing               // archives answer 404
)

// Release is one program that a release server offers for this platform.
type Release struct {
	// Product is "opentofu", or a name on HashiCorp's release site.
	Product, Version string
	// Program is the file to serve, and Name is its name inside the archive.
	Program, Name string
}

// Releases serves both vendors' layouts under one URL, signed with a test key.
type Releases struct {
	// URL is the value for engine_mirror.
	URL string
	// KeyFile holds the armoured public key.
	KeyFile string

	mu                  sync.Mutex
	releases            []Release
	mode                ReleaseMode
	requests, downloads int
}

// StartReleases starts a server that ends with the test. It offers the real
// binary of every engine under test.
func StartReleases(t T) *Releases {
	t.Helper()
	r := &Releases{KeyFile: filepath.Join(t.TempDir(), "releases.asc")}
	must(t, writePublicKey(r.KeyFile))
	for _, engine := range append([]Engine{Terraform011, Terraform012}, Supported...) {
		path := engine.Path(t)
		r.Add(Release{Product: engine.Kind, Version: engine.Version, Program: path, Name: filepath.Base(path)})
	}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Env returns the variables that make the resource trust the test key.
func (r *Releases) Env() map[string]string {
	return map[string]string{"TF_RESOURCE_ENGINE_KEY_FILE": r.KeyFile}
}

// Add offers a release, in place of any with the same product and version.
func (r *Releases) Add(release Release) {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(r.releases), func(o Release) bool { return o.Product == release.Product && o.Version == release.Version })
	r.releases = slices.Concat(others, []Release{release})
}

// SetMode changes how the following requests are answered.
func (r *Releases) SetMode(mode ReleaseMode) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mode = mode
}

// Requests counts all requests so far.
func (r *Releases) Requests() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// Downloads counts the requests for archives.
func (r *Releases) Downloads() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.downloads
}

func (r *Releases) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path := request.URL.Path
	r.mu.Lock()
	r.requests++
	if strings.HasSuffix(path, ".zip") || strings.HasSuffix(path, ".tar.gz") {
		r.downloads++
	}
	releases, mode := r.releases, r.mode
	r.mu.Unlock()

	if index := releaseIndex(releases, path); index != nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(index)
		return
	}
	for _, release := range releases {
		dir, archive, sums, signature := release.files()
		if name, ok := strings.CutPrefix(path, dir); ok && (name == sums || name == signature || (name == archive && mode != ReleasesMissing)) {
			if err := release.serve(w, name, mode); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
			return
		}
	}
	http.NotFound(w, request)
}

func (r Release) extension() string {
	if r.Product != "opentofu" || slices.Contains([]string{"1.6.0", "1.6.1", "1.6.2"}, r.Version) {
		return ".zip"
	}
	return ".tar.gz"
}

func (r Release) files() (dir, archive, sums, signature string) {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	if r.Product == "opentofu" {
		stem := "tofu_" + r.Version + "_"
		return "/v" + r.Version + "/", stem + platform + r.extension(), stem + "SHA256SUMS", stem + "SHA256SUMS.gpgsig"
	}
	stem := r.Product + "_" + r.Version + "_"
	return "/" + r.Product + "/" + r.Version + "/", stem + platform + r.extension(), stem + "SHA256SUMS", stem + "SHA256SUMS.sig"
}

// releaseIndex returns the JSON document at path, or nil.
func releaseIndex(releases []Release, path string) map[string]any {
	var tofu []any
	listed := map[string]any{}
	for _, r := range releases {
		dir, archive, sums, signature := r.files()
		if r.Product == "opentofu" {
			tofu = append(tofu, map[string]any{"id": r.Version, "files": []string{archive, sums, signature}})
			continue
		}
		index := map[string]any{"name": r.Product, "version": r.Version, "shasums": sums, "shasums_signature": signature,
			"builds": []any{map[string]string{"os": runtime.GOOS, "arch": runtime.GOARCH, "filename": archive, "url": dir + archive}}}
		switch path {
		case dir + "index.json":
			return index
		case "/" + r.Product + "/index.json":
			listed[r.Version] = index
		}
	}
	switch {
	case path == "/api.json":
		return map[string]any{"versions": tofu}
	case len(listed) > 0:
		return map[string]any{"versions": listed}
	}
	return nil
}

func (r Release) serve(w http.ResponseWriter, name string, mode ReleaseMode) error {
	packed, err := r.pack()
	if err != nil {
		return err
	}
	_, archive, sums, signature := r.files()
	checksums := fmt.Appendf(nil, "%x  %s\n", packed.sum, archive)
	switch name {
	case sums:
		if mode == ReleasesForged {
			checksums = fmt.Appendf(checksums, "%x  extra.zip\n", packed.sum)
		}
		_, _ = w.Write(checksums)
	case signature:
		key, err := releaseKey()
		if err != nil {
			return err
		}
		return openpgp.DetachSign(w, key, bytes.NewReader(checksums), nil)
	default:
		size, sent, tail := packed.size, packed.size, ""
		switch mode {
		case ReleasesTampered:
			// The archive still unpacks, so only its checksum gives it away.
			size, tail = size+1, "!"
		case ReleasesTruncated:
			sent /= 2
		}
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		_, _ = io.Copy(w, io.MultiReader(io.NewSectionReader(packed.file, 0, sent), strings.NewReader(tail)))
	}
	return nil
}

var releaseKey = sync.OnceValues(func() (*openpgp.Entity, error) {
	return openpgp.NewEntity("Test releases", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
})

func writePublicKey(path string) error {
	key, err := releaseKey()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return err
	}
	return errors.Join(key.Serialize(w), w.Close(), os.WriteFile(path, text.Bytes(), 0o644))
}

type packedRelease struct {
	file *os.File
	size int64
	sum  []byte
}

// packedReleases holds, for each Release, the function that packs it once.
var packedReleases sync.Map

// pack builds the archive on first use, uncompressed because engines are large.
func (r Release) pack() (packedRelease, error) {
	once, _ := packedReleases.LoadOrStore(r, sync.OnceValues(func() (packedRelease, error) {
		file, err := os.CreateTemp("", "release")
		if err != nil {
			return packedRelease{}, err
		}
		// Without a name, the file lasts exactly as long as the process.
		hash := sha256.New()
		if err := errors.Join(os.Remove(file.Name()), r.writeArchive(io.MultiWriter(file, hash))); err != nil {
			return packedRelease{}, err
		}
		size, err := file.Seek(0, io.SeekCurrent)
		return packedRelease{file: file, size: size, sum: hash.Sum(nil)}, err
	}))
	return once.(func() (packedRelease, error))()
}

func (r Release) writeArchive(w io.Writer) error {
	program, err := os.ReadFile(r.Program)
	if err != nil {
		return err
	}
	if r.extension() == ".zip" {
		archive := zip.NewWriter(w)
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: r.Name, Method: zip.Store})
		if err != nil {
			return err
		}
		_, err = entry.Write(program)
		return errors.Join(err, archive.Close())
	}
	stored, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // the level is valid
	archive := tar.NewWriter(stored)
	if err := archive.WriteHeader(&tar.Header{Name: r.Name, Mode: 0o755, Size: int64(len(program))}); err != nil {
		return err
	}
	_, err = archive.Write(program)
	return errors.Join(err, archive.Close(), stored.Close())
}
