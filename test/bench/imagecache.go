package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"terraform-resource/internal/files"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

const lockFile = ".terraform.lock.hcl"

// imageCacheCase gives everyone a lock file, and the AWS provider as a zip file in a mirror.
// Ours runs twice: with the cache that install-providers fills, and without.
var imageCacheCase = benchCase{name: "AWS provider in the image: no-op put", step: noOp, module: withAWS, slow: true, arrange: withImageCache}

func withImageCache(b *bench, all []contender) []contender {
	mirror, module := b.TempDir(), b.TempDir()
	packAWS(b, mirror)
	b.useMirror(mirror)
	harness.WriteFile(b, filepath.Join(module, "main.tf"), b.module)
	testenv.Terraform.Run(b, module, testenv.Environ(b.env), "providers", "lock", "-fs-mirror="+mirror)
	b.lock = harness.ReadFile(b, module, lockFile)

	install := exec.Command(b.build("./pkg/cmd/install-providers"), filepath.Join(module, lockFile))
	install.Env = testenv.Environ(b.env)
	if output, err := install.CombinedOutput(); err != nil {
		b.Fatalf("install-providers: %v\n%s", err, output)
	}

	uncached := all[0]
	uncached.name, uncached.env, uncached.tmp = "ours, from the zip file", "zip", b.TempDir()
	uncached.variables = map[string]string{"TF_RESOURCE_PROVIDERS_DIR": b.TempDir()}
	return append([]contender{all[0], uncached}, all[1:]...)
}

// packAWS compresses the provider as its releases are, since inflating it is the cost to measure.
func packAWS(b *bench, mirror string) {
	const address = "registry.terraform.io/hashicorp/aws"
	versions, err := os.ReadDir(testenv.Tool(b, "providers", address))
	harness.Must(b, err)
	version := versions[0].Name()
	unpacked := testenv.Tool(b, "providers", address, version, testenv.Platform)
	packed := filepath.Join(mirror, address, fmt.Sprintf("terraform-provider-aws_%s_%s.zip", version, testenv.Platform))
	harness.Must(b, os.MkdirAll(filepath.Dir(packed), 0o755))
	harness.Must(b, files.Write(packed, 0o644, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		return errors.Join(archive.AddFS(os.DirFS(unpacked)), archive.Close())
	}))
}
