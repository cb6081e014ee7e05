// Command install-providers puts the providers of lock files, verified and
// unpacked, where a put looks for them. It is for images that extend ours. It
// lies under pkg because it installs with the same internal packages as a put.
//
//	install-providers network/.terraform.lock.hcl cluster/.terraform.lock.hcl
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/providers"
	"terraform-resource/pkg/internal/secret"
	"terraform-resource/pkg/internal/toolchain"
)

const usage = `Usage: install-providers [-mirror DIRECTORY|URL] LOCKFILE...

Installs the providers of each .terraform.lock.hcl into $` + providers.ImageCacheVar + `,
by default /opt/providers, where a put finds them.

  -mirror  a directory or https:// URL to install from, as provider_mirror
`

func main() {
	syscall.Umask(0o022) // a put may run as another user
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], environ.Inherited(), os.Stderr)
	stop()
	os.Exit(status)
}

// run returns the exit status.
func run(ctx context.Context, args []string, env environ.Environ, out io.Writer) int {
	flags := flag.NewFlagSet("install-providers", flag.ContinueOnError)
	flags.SetOutput(out)
	flags.Usage = func() { fmt.Fprint(out, usage) }
	mirror := flags.String("mirror", "", "")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() == 0:
		flags.Usage()
		return 2
	}

	log := buildlog.New(out)
	log.Secret(secret.InSetting("mirror", *mirror)...)
	if err := installAll(ctx, flags.Args(), *mirror, env, log); err != nil {
		log.Failure(err.Error())
		return 1
	}
	return 0
}

func installAll(ctx context.Context, paths []string, mirror string, env environ.Environ, log *buildlog.Log) error {
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	if mirror != "" && !strings.HasPrefix(mirror, "https://") {
		mirror = fspath.Resolve(workDir, mirror)
		if !fspath.IsDir(mirror) {
			return errors.New("-mirror is neither a directory nor an https:// URL")
		}
	}
	// A mistake in the last file should not wait for the downloads of the first.
	var files []providers.LockFile
	for _, path := range paths {
		file, err := providers.ReadLockFile(path)
		if err != nil {
			return err
		}
		files = append(files, file)
	}

	tempDir, err := os.MkdirTemp(env.Get("TMPDIR"), "install-providers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	in := installer{setup: engine.Setup{Env: env, TempDir: fspath.Resolve(workDir, tempDir), Log: log}, mirror: mirror, workDir: workDir}
	for _, file := range files {
		if err := in.install(ctx, file); err != nil {
			return explain(file, err)
		}
	}
	return nil
}

type installer struct {
	// setup lacks the release, which depends on the lock file.
	setup           engine.Setup
	mirror, workDir string
}

func (in installer) install(ctx context.Context, file providers.LockFile) error {
	e, err := in.findEngine(ctx, file.Kinds())
	if err != nil {
		return err
	}
	env, err := providers.CLIConfig(providers.CLI{Mirror: in.mirror, Dir: e.TempDir, Env: e.Env, WorkDir: in.workDir, Release: e.Release})
	if err != nil {
		return err
	}
	return providers.Preinstaller{Runner: e, Release: e.Release, Env: env, WorkDir: in.workDir, TempDir: e.TempDir, Log: e.Log}.Install(ctx, file)
}

// findEngine passes over an engine that would ignore the lock file, and so verify nothing.
func (in installer) findEngine(ctx context.Context, kinds []toolchain.Kind) (*engine.Engine, error) {
	engines := toolchain.Toolchain{Env: in.setup.Env}
	for _, kind := range kinds {
		release, found := engines.Installed(kind)
		if !found {
			continue
		}
		setup := in.setup
		setup.Release = release
		e, err := engine.New(setup, setup.TempDir)
		if err != nil {
			return nil, err
		}
		if setup.Release.Version, err = e.Version(ctx); err != nil {
			return nil, err
		}
		if setup.Release.Features().LockFile {
			return e.With(setup), nil
		}
	}
	return nil, errors.New("no engine that reads lock files is installed; add OpenTofu, or Terraform 0.14 or later, with install-engines")
}

// explain names the lock file, and shows the engine's own words unless we have better ones.
func explain(file providers.LockFile, err error) error {
	_, explained := errors.AsType[*diagnose.Problem](err)
	if failure, failed := errors.AsType[*diagnose.Failure](err); failed && !explained {
		return fmt.Errorf("%s: %s could not install its providers\n\n%s", file.Path, failure.Engine, strings.TrimSpace(failure.Output))
	}
	return fmt.Errorf("%s: %w", file.Path, err)
}
