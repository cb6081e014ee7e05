package download

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/go-version"
	"github.com/opentofu/tofudl"
	"github.com/opentofu/tofudl/branding"
)

// firstWithTar is the first release that has a .tar.gz beside its .zip. tofudl unpacks only the former.
const firstWithTar = "1.6.3"

// listOpenTofu reads the list itself, since tofudl panics on an entry whose
// version it does not expect.
func listOpenTofu(ctx context.Context, c *client) ([]*version.Version, error) {
	address := branding.DefaultDownloadAPIURL
	if c.mirror != nil {
		address = c.base() + "/api.json"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: c}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var list tofudl.APIResponse
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		return nil, fmt.Errorf("%s: not a release index", address)
	}
	var versions []*version.Version
	for _, release := range list.Versions {
		if v, err := version.NewVersion(string(release.ID)); err == nil {
			versions = append(versions, v)
		}
	}
	return versions, nil
}

func fetchOpenTofu(ctx context.Context, c *client, key string, v *version.Version, dir, binary string) error {
	options := []tofudl.ConfigOpt{tofudl.ConfigHTTPClient(&http.Client{Transport: c}), tofudl.ConfigGPGKey(key)}
	if c.mirror != nil {
		options = append(options, tofudl.ConfigDownloadMirrorURLTemplate(c.base()+"/v{{ .Version }}/{{ .Artifact }}"))
	}
	downloader, err := tofudl.New(options...)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	// Naming the files saves a request to a second host.
	prefix := branding.ArtifactPrefix + v.String()
	sums, signature, archive := prefix+"_SHA256SUMS", prefix+"_SHA256SUMS.gpgsig", prefix+"_"+runtime.GOOS+"_"+runtime.GOARCH
	release := tofudl.VersionWithArtifacts{ID: tofudl.Version(v.String()), Files: []string{sums, signature, archive + ".tar.gz", archive + ".zip"}}
	var program []byte
	if v.LessThan(version.Must(version.NewVersion(firstWithTar))) {
		program, err = programInZip(ctx, downloader, release, archive+".zip", sums, signature)
	} else {
		program, err = downloader.DownloadVersion(ctx, release, tofudl.PlatformAuto, tofudl.ArchitectureAuto)
	}
	if errors.As(err, new(*tofudl.SignatureError)) || errors.As(err, new(*tofudl.ArtifactCorruptedError)) {
		return fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, binary), program, 0o755)
}

func programInZip(ctx context.Context, d tofudl.Downloader, release tofudl.VersionWithArtifacts, archive, sums, signature string) ([]byte, error) {
	content := map[string][]byte{}
	for _, name := range []string{sums, signature, archive} {
		var err error
		if content[name], err = d.DownloadArtifact(ctx, release, name); err != nil {
			return nil, err
		}
	}
	if err := d.VerifyArtifact(archive, content[archive], content[sums], content[signature]); err != nil {
		return nil, err
	}
	unpacked, err := zip.NewReader(bytes.NewReader(content[archive]), int64(len(content[archive])))
	if err != nil {
		return nil, err
	}
	return fs.ReadFile(unpacked, branding.PlatformBinaryName)
}
