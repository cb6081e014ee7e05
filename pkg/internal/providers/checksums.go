package providers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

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
	unpacked := from.kind == filesystemMirror && isDir(dir)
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
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return []string{content, fmt.Sprintf("%s%x", zipScheme, sum.Sum(nil))}, err
}

// lockInScratch leaves discovery, tokens and signatures to the engine. The scratch
// module has no lock file, so every checksum that comes back is the source's.
func (i Installer) lockInScratch(ctx context.Context, from source, entry locked, platform string) ([]string, error) {
	dir, err := os.MkdirTemp(i.TempDir, "lock")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	module := fmt.Sprintf("terraform {\n  required_providers {\n    locked = { source = %q, version = %q }\n  }\n}\n", entry.Address, entry.Version)
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600); err != nil {
		return nil, err
	}
	env := i.scratchEnviron(from)
	err = i.retry(ctx, "providers lock", func() error {
		return i.Engine.Run(ctx, dir, env, "providers", "lock", "-no-color", "-platform="+platform)
	})
	return readLock(dir)[entry.Address].Hashes, err
}

// scratchEnviron drops what belongs to the user's module, and keeps relative paths working in another directory.
func (i Installer) scratchEnviron(from source) environ.Environ {
	var flags environ.Flags
	if from.kind == networkMirror {
		// The URL may hold credentials, and any process can read a command line.
		flags = append(flags, environ.Valued("net-mirror", strings.TrimSuffix(from.location, "/")+"/"))
	}
	env := i.Env.WithOnlyFlags("providers lock", flags).Without("TF_DATA_DIR", "TF_WORKSPACE", "TF_ENCRYPTION", cacheVariable)
	for _, name := range []string{"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "SSL_CERT_FILE", "NETRC"} {
		if env.Has(name) {
			env = env.Set(name, environ.Resolve(i.ModuleDir, env.Get(name)))
		}
	}
	return env.Set("CHECKPOINT_DISABLE", "1")
}
