// Command tools installs the pinned programs that the tests, the linter and the
// benchmark need.
//
//	go run ./ci/tools [flags] [name or group ...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"terraform-resource/internal/download"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, log io.Writer) error {
	flags := flag.NewFlagSet("tools", flag.ContinueOnError)
	flags.SetOutput(log)
	dir := flags.String("dir", ".tools", "`directory` to install into")
	from := flags.String("from", "auto", "`origin`: conda, vendor, or auto for conda-forge where it works and else the vendor")
	mirror := flags.String("mirror", "", "base `URL` that stands in for the vendors' release sites")
	keyFile := flags.String("key", "", "armoured public key `file` that stands in for the vendors' keys")
	flags.Usage = func() {
		fmt.Fprintf(log, "Usage: go run ./ci/tools [flags] [name ...]\n\nNames: %s\nWith none, everything but aws is installed.\n\n", strings.Join(selectors(), ", "))
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	wanted, err := selectTools(flags.Args())
	if err != nil {
		return err
	}

	logf := func(format string, args ...any) { fmt.Fprintf(log, format+"\n", args...) }
	in := installer{logf: logf, useVendor: *from != "conda", source: download.Source{Mirror: *mirror, Getenv: os.Getenv, Logf: logf}}
	if in.dir, err = filepath.Abs(*dir); err != nil {
		return err
	}
	switch *from {
	case "auto", "conda":
		if in.conda = findConda(); in.conda == "" && !in.useVendor {
			return errors.New("-from conda needs micromamba, mamba or conda on PATH")
		}
	case "vendor":
	default:
		return fmt.Errorf("-from must be auto, conda or vendor, not %q", *from)
	}
	if *keyFile != "" {
		key, err := os.ReadFile(*keyFile)
		if err != nil {
			return fmt.Errorf("-key: %w", err)
		}
		in.source.Key = string(key)
	}
	return in.installAll(ctx, wanted)
}

func findConda() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}
