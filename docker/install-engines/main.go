// Command install-engines puts verified engines where the resource looks for
// them, and the first of each kind on PATH. It builds the image, and stays in it
// for images that extend it.
//
//	install-engines -terraform "1.5.7 1.9.8" -opentofu 1.11.5
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/download"
	"terraform-resource/internal/files"
	"terraform-resource/internal/fspath"
)

const (
	enginesDir = "/opt/engines"
	binDir     = "/usr/local/bin"
	keyFileVar = "TF_RESOURCE_ENGINE_KEY_FILE"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Getenv, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// kind is a family of engines, and the versions of it that are wanted.
type kind struct {
	name, program string
	versions      []*version.Version
}

func (k *kind) parse(list string) error {
	for _, text := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		if text == "none" {
			continue
		}
		// The resource trusts a directory's name only in this spelling.
		v, err := version.NewVersion(text)
		if err != nil || v.String() != strings.TrimPrefix(text, "v") {
			return fmt.Errorf("%q is not an exact version such as 1.11.5", text)
		}
		k.versions = append(k.versions, v)
	}
	return nil
}

type installer struct {
	root, from string
	source     download.Source
}

func run(ctx context.Context, args []string, getenv func(string) string, log io.Writer) error {
	in := installer{source: download.Source{Getenv: getenv, Logf: func(format string, args ...any) { fmt.Fprintf(log, format+"\n", args...) }}}
	kinds := []*kind{{name: "terraform", program: "terraform"}, {name: download.OpenTofu, program: "tofu"}}

	flags := flag.NewFlagSet("install-engines", flag.ContinueOnError)
	flags.SetOutput(log)
	for _, k := range kinds {
		flags.Func(k.name, "exact `versions`, between spaces or commas; the first becomes `"+k.program+"` on PATH", k.parse)
	}
	flags.StringVar(&in.source.Mirror, "mirror", "", "base `URL` to download from, as engine_mirror; $"+keyFileVar+" names its key, if it signs for itself")
	flags.StringVar(&in.from, "from", "", "`directory` laid out like "+enginesDir+" to copy from, unverified, instead of downloading")
	flags.StringVar(&in.root, "root", "/", "`directory` that stands for /")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if len(args) == 0 || flags.NArg() > 0 {
		return errors.New(`name the versions with -terraform and -opentofu, such as -terraform "1.5.7 1.9.8"`)
	}
	if file := getenv(keyFileVar); file != "" {
		key, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("%s: %w", keyFileVar, err)
		}
		in.source.Key = string(key)
	}

	for _, k := range kinds {
		if err := in.installAll(ctx, k); err != nil {
			return err
		}
	}
	return nil
}

func (in installer) installAll(ctx context.Context, k *kind) error {
	for _, dir := range []string{enginesDir, binDir} {
		if err := os.MkdirAll(filepath.Join(in.root, dir), 0o755); err != nil {
			return err
		}
	}
	if len(k.versions) == 0 {
		return nil
	}
	for _, v := range k.versions {
		if err := in.install(ctx, k, v); err != nil {
			return fmt.Errorf("%s %s: %w", k.name, v, err)
		}
	}
	// From a link the resource reads the version without running the engine.
	link := filepath.Join(in.root, binDir, k.program)
	if err := files.Remove(link); err != nil {
		return err
	}
	return os.Symlink(filepath.Join(enginesDir, k.name, k.versions[0].String(), k.program), link)
}

func (in installer) install(ctx context.Context, k *kind, v *version.Version) error {
	final := filepath.Join(in.root, enginesDir, k.name, v.String())
	if fspath.Exists(filepath.Join(final, k.program)) {
		return nil
	}
	in.source.Logf("Installing %s %s", k.name, v)
	staging := final + " partial" // no version, so never taken for an engine
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	var err error
	if in.from == "" {
		err = in.source.Fetch(ctx, k.name, v, staging, k.program)
	} else {
		err = in.copy(filepath.Join(k.name, v.String()), k.program, staging)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(filepath.Join(staging, k.program), 0o755), os.Rename(staging, final))
}

// copy takes the whole directory, since a licence may lie beside the program.
func (in installer) copy(dir, program, to string) error {
	if info, err := os.Lstat(filepath.Join(in.from, dir, program)); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the folder of engines holds no regular file %s", filepath.Join(dir, program))
	}
	return os.CopyFS(to, os.DirFS(filepath.Join(in.from, dir)))
}
