package toolchain

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/download"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

// fetch downloads and installs one release.
func (t *Toolchain) fetch(ctx context.Context, kind Kind, v *version.Version, reason string) (Engine, error) {
	source, err := t.source()
	if err != nil {
		return Engine{}, err
	}
	root, err := t.writableDirectory(kind)
	if err != nil {
		return Engine{}, err
	}
	dir := filepath.Join(root, string(kind), v.String())
	e := Engine{Kind: kind, Version: v, Path: filepath.Join(dir, kind.Binary()), Reason: reason}
	err = install(ctx, dir, kind.Binary(), func(staging string) error {
		start := time.Now()
		t.Log.Printf("Downloading %s from %s", e, t.origin(kind))
		if err := source.Fetch(ctx, string(kind), v, staging, kind.Binary()); err != nil {
			return err
		}
		t.Log.Printf("  signature and checksum verified; installed in %s (%s)", dir, buildlog.Duration(time.Since(start)))
		return nil
	})
	if err != nil {
		return Engine{}, t.explain(ctx, kind, fmt.Sprintf("cannot download %s (%s)", e, reason), err)
	}
	return e, nil
}

// releases lists what can be downloaded.
func (t *Toolchain) releases(ctx context.Context, kind Kind, reason string) ([]*version.Version, error) {
	source, err := t.source()
	if err != nil {
		return nil, err
	}
	versions, err := source.Versions(ctx, string(kind))
	if err != nil {
		return nil, t.explain(ctx, kind, fmt.Sprintf("no installed %s satisfies %s, and its releases cannot be listed", kind.Title(), reason), err)
	}
	return versions, nil
}

func (t *Toolchain) source() (download.Source, error) {
	source := download.Source{Mirror: t.Mirror, Getenv: t.Env.Get, Logf: t.Log.Printf}
	file := t.Env.Get(KeyFileVar)
	if file == "" {
		return source, nil
	}
	// The value is not shown, in case it is a key and not the name of one.
	key, err := os.ReadFile(file)
	if err != nil || !strings.Contains(string(key), "BEGIN PGP PUBLIC KEY BLOCK") {
		return source, &diagnose.Problem{
			Summary: KeyFileVar + " does not name a readable file with an armoured PGP public key",
			Advice:  "Give it the absolute path of the key that signs the mirror's checksums, or unset it to trust the vendor's key.",
			Err:     err,
		}
	}
	source.Key = string(key)
	return source, nil
}

func (t *Toolchain) writableDirectory(kind Kind) (string, error) {
	var failures []string
	for _, dir := range t.directories() {
		err := dir.prepare(kind)
		if err == nil {
			return dir.path, nil
		}
		failures = append(failures, err.Error())
	}
	return "", &diagnose.Problem{
		Summary: "there is nowhere to install " + kind.Title(),
		Details: failures,
		Advice:  "Set " + EnginesDirVar + " to a directory that this user can write.",
	}
}

// origin names the server without any credentials in its URL.
func (t *Toolchain) origin(kind Kind) string {
	mirror, err := url.Parse(t.Mirror)
	switch {
	case t.Mirror == "" && kind == OpenTofu:
		return "OpenTofu's release site"
	case t.Mirror == "":
		return "releases.hashicorp.com"
	case err != nil || mirror.Host == "":
		return "engine_mirror"
	default:
		return mirror.Host
	}
}

func (t *Toolchain) explain(ctx context.Context, kind Kind, summary string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	advice := "Check `engine_mirror`, and HTTPS_PROXY and SSL_CERT_FILE under `env`, or build the engine into the image."
	switch {
	case errors.Is(err, download.ErrUnverified):
		advice = "Nothing was installed or run. The files are damaged, were tampered with, or are signed by another key.\n" +
			"If `engine_mirror` signs with a key of its own, name that key's file in " + KeyFileVar + "."
	case errors.Is(err, download.ErrMissing), errors.Is(err, download.ErrNoBuild):
		advice = fmt.Sprintf("Set `engine_version` to a release that %s has, or change `engine_mirror`.\nIf you meant %s, set `engine: %s`.",
			t.origin(kind), kind.other().Title(), kind.other())
	case errors.Is(err, download.ErrDenied):
		advice = "Check the user and password in `engine_mirror` or the proxy's URL, and that the release exists."
	}
	details := append([]string{err.Error()}, t.inventory(kind)...)
	return &diagnose.Problem{Summary: summary, Details: details, Advice: advice, Err: err}
}

// inventory lists, in at most one line, what could be used without a download.
func (t *Toolchain) inventory(kind Kind) []string {
	var versions []string
	for _, e := range t.installed(kind) {
		versions = append(versions, e.Version.String())
	}
	if len(versions) == 0 {
		return nil
	}
	return []string{"installed: " + strings.Join(versions, ", ")}
}
