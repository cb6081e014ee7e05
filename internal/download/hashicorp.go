package download

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

func listHashiCorp(ctx context.Context, c *client, name string) ([]*version.Version, error) {
	list := releases.Versions{
		Product:     product.Product{Name: name},
		ApiBaseURL:  c.base(),
		HTTPClient:  &http.Client{Transport: hashiCorpSite{client: c}},
		ListTimeout: attemptTimeout,
	}
	sources, err := list.List(ctx)
	if err != nil {
		return nil, err
	}
	var versions []*version.Version
	for _, source := range sources {
		if release, ok := source.(*releases.ExactVersion); ok {
			versions = append(versions, release.Version)
		}
	}
	return versions, nil
}

func fetchHashiCorp(ctx context.Context, c *client, key, name string, v *version.Version, dir, binary string) error {
	received := new(receipt)
	release := releases.ExactVersion{
		Product:          product.Product{Name: name, BinaryName: func() string { return binary }},
		Version:          v,
		InstallDir:       dir,
		Timeout:          attemptTimeout,
		ArmoredPublicKey: key,
		ApiBaseURL:       c.base(),
		HTTPClient:       &http.Client{Transport: hashiCorpSite{client: c, name: name, version: v, received: received}},
	}
	release.SetLogger(log.New(received, "", 0))
	// Once the archive has come, Install fails only if the program has another
	// name, as a provider has. The receipt knows whether anything else went wrong.
	_, err := release.Install(ctx)
	if err != nil && received.archive.Len() == 0 && received.failure == nil {
		return classify(err)
	}
	if err := received.confirm(dir); err != nil {
		return err
	}
	program := filepath.Join(dir, binary)
	// A provider's file name ends in a plugin protocol that the index does not tell.
	if found, _ := fs.Glob(os.DirFS(dir), binary+"_x*"); len(found) == 1 {
		if err := os.Rename(filepath.Join(dir, found[0]), program); err != nil {
			return err
		}
	}
	return os.Chmod(program, 0o755)
}

// classify goes by wording, since hc-install has no error types.
func classify(err error) error {
	for _, words := range []string{"checksum", "sig file", "openpgp"} {
		if strings.Contains(err.Error(), words) && !errors.As(err, new(*fs.PathError)) {
			return fmt.Errorf("%w: %w", ErrUnverified, err)
		}
	}
	return err
}

// hashiCorpSite lets hc-install, which insists on the exact headers of the
// vendor's own site, use an ordinary file server, and vets the unsigned index.
type hashiCorpSite struct {
	client *client
	// The rest describe the release being fetched, and are empty for a listing.
	name     string
	version  *version.Version
	received *receipt
}

func (h hashiCorpSite) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := h.client.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	asked := request
	for asked.Response != nil {
		asked = asked.Response.Request
	}
	switch path.Ext(asked.URL.Path) {
	case ".zip":
		response.Header.Set("Content-Type", "application/zip")
		response.ContentLength = max(response.ContentLength, 0)
		response.Body = h.received.watch(response.Body)
	case ".json":
		defer response.Body.Close()
		index, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		if err := h.vet(index); err != nil {
			return nil, h.client.fail(asked, err)
		}
		response.Header.Set("Content-Type", "application/json")
		response.Body = io.NopCloser(bytes.NewReader(index))
	}
	return response, nil
}

// vet makes sure that an index names the file asked for. The signature proves
// only that the vendor made a file of that name, so an index could otherwise
// pass one release off as another.
func (h hashiCorpSite) vet(text []byte) error {
	var index struct {
		Version  *version.Version
		Builds   []struct{ OS, Arch, Filename string }
		Versions map[string]*struct{}
	}
	errNoIndex := errors.New("not a release index")
	if json.Unmarshal(text, &index) != nil {
		return errNoIndex
	}
	if h.version == nil {
		for _, release := range index.Versions {
			if release == nil {
				return errNoIndex
			}
		}
		return nil
	}
	if index.Version == nil {
		return errNoIndex
	}
	want := fmt.Sprintf("%s_%s_%s_%s.zip", h.name, h.version, runtime.GOOS, runtime.GOARCH)
	for _, build := range index.Builds {
		if build.OS != runtime.GOOS || build.Arch != runtime.GOARCH || !strings.HasSuffix(build.Filename, "zip") {
			continue
		}
		if build.Filename != want {
			return fmt.Errorf("%w: it offers %q in place of %s", ErrUnverified, build.Filename, want)
		}
		return nil
	}
	return fmt.Errorf("%w, %s/%s", ErrNoBuild, runtime.GOOS, runtime.GOARCH)
}
