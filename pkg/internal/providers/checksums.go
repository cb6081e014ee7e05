package providers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"terraform-resource/internal/files"
	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/environ"
)

// checksums describes one platform's package at a source. It has no hashes if there is no such package.
type checksums struct {
	hashes []string
	zipped bool
}

// checksumsAt computes checksums from the package itself, never from what a mirror claims.
// It fails only on an abort or an outage, since neither shows whether the source has the package.
func (i Installer) checksumsAt(ctx context.Context, from source, entry locked, platform string) (checksums, error) {
	var hashes []string
	var err error
	dir := filepath.Join(from.location, entry.Address, entry.Version, platform)
	unpacked := from.kind == filesystemMirror && fspath.IsDir(dir)
	switch {
	case unpacked:
		var hash string
		hash, err = hashDir(dir)
		hashes = []string{hash}
	case from.kind == filesystemMirror:
		hashes, err = hashZip(filepath.Join(from.location, entry.Address, zipPrefix(entry)+platform+".zip"))
	default:
		hashes, err = i.lockInScratch(ctx, from, entry, platform)
	}
	if err == nil {
		return checksums{hashes: hashes, zipped: !unpacked}, nil
	}
	if ctx.Err() != nil || transient(err) != "" {
		return checksums{}, err
	}
	return checksums{}, nil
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
	sum, err := files.SHA256(path)
	return []string{content, zipScheme + sum}, err
}

// lockInScratch leaves discovery, tokens and signatures to the engine. The scratch
// module has no lock file, so every checksum that comes back is the source's.
func (i Installer) lockInScratch(ctx context.Context, from source, entry locked, platform string) ([]string, error) {
	dir, err := os.MkdirTemp(i.TempDir, "lock")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := writeScratchModule(dir, entry); err != nil {
		return nil, err
	}
	var flags environ.Flags
	if from.kind == networkMirror {
		// The URL may hold credentials, and any process can read a command line.
		flags = append(flags, environ.Valued("net-mirror", strings.TrimSuffix(from.location, "/")+"/"))
	}
	env := scratchEnviron(i.Env, i.ModuleDir).WithOnlyFlags("providers lock", flags)
	err = i.retry(ctx, "providers lock", func() error {
		return i.Engine.Run(ctx, dir, env, "providers", "lock", "-no-color", "-platform="+platform)
	})
	return readLock(dir)[entry.Address].Hashes, err
}

// writeScratchModule writes a module that requires the locked versions, and nothing else.
func writeScratchModule(dir string, entries ...locked) error {
	var required strings.Builder
	for n, entry := range entries {
		fmt.Fprintf(&required, "    locked%d = { source = %q, version = %q }\n", n, entry.Address, entry.Version)
	}
	module := "terraform {\n  required_providers {\n" + required.String() + "  }\n}\n"
	return os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600)
}

// scratchEnviron drops what belongs to the user's module, and keeps paths that start at workDir working in another directory.
func scratchEnviron(env environ.Environ, workDir string) environ.Environ {
	env = env.WithOnlyFlags("init", nil).Without("TF_DATA_DIR", "TF_WORKSPACE", "TF_ENCRYPTION", cacheVariable)
	for _, name := range []string{"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "SSL_CERT_FILE", "NETRC"} {
		if env.Has(name) {
			env = env.Set(name, fspath.Resolve(workDir, env.Get(name)))
		}
	}
	return env.Set("CHECKPOINT_DISABLE", "1")
}
