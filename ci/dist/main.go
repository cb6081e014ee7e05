// Command dist writes the release archives and their checksums. The same commit,
// version and Go release give the same bytes.
//
//	go run ./ci/dist -version v1.2.3
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var architectures = []string{"amd64", "arm64"}

func main() {
	version := flag.String("version", "dev", "the `version` in the file names and in --version")
	dir := flag.String("dir", "dist", "`directory` to write to")
	flag.Parse()
	if err := run(*version, *dir); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(version, dir string) error {
	if !regexp.MustCompile(`^[\w.+-]+$`).MatchString(version) {
		return fmt.Errorf("the version %q may hold only letters, digits and . _ + -", version)
	}
	modified, err := timestamp(".")
	if err != nil {
		return err
	}
	bin, err := os.MkdirTemp("", "dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}

	var sums []byte
	for _, arch := range architectures {
		if err := build(version, arch, bin); err != nil {
			return err
		}
		files, err := contents(".", bin)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("terraform-resource_%s_linux_%s", version, arch)
		sum, err := pack(filepath.Join(dir, name+".tar.gz"), name, files, modified)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s.tar.gz\n", sum, name)
	}
	fmt.Print(string(sums))
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}

func build(version, arch, bin string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", bin+"/",
		"-ldflags", "-s -w -X terraform-resource/pkg/internal/concourse.Release="+version, "./cmd/...")
	// An empty GOFLAGS would leave the one from `go env -w` in force.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building for %s: %w", arch, err)
	}
	return nil
}

// contents lists the programs, and those files of the manual that git tracks.
func contents(checkout, bin string) ([]file, error) {
	var files []file
	for _, program := range []string{"check", "in", "out"} {
		files = append(files, file{name: "bin/" + program, path: filepath.Join(bin, program), executable: true})
	}
	tracked, err := git(checkout, "ls-files", "--stage", "-z", "--", "LICENSE", "README.md", "CONTRIBUTING.md", "ci/pipeline.yml", "docs", "examples")
	for entry := range strings.SplitSeq(strings.TrimSuffix(tracked, "\x00"), "\x00") {
		// The mode is git's, since the one on disk depends on the umask.
		mode, name, _ := strings.Cut(entry, "\t")
		files = append(files, file{name: name, path: filepath.Join(checkout, name), executable: strings.HasPrefix(mode, "100755")})
	}
	return files, err
}

// timestamp is SOURCE_DATE_EPOCH, or else the time of the commit.
func timestamp(checkout string) (_ time.Time, err error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		if text, err = git(checkout, "log", "-1", "--no-show-signature", "--format=%ct"); err != nil {
			return time.Time{}, err
		}
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return time.Time{}, errors.New("SOURCE_DATE_EPOCH is not a number of seconds")
	}
	return time.Unix(seconds, 0), nil
}

func git(checkout string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = checkout, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("archives are made from a git checkout: git %s: %w", args[0], err)
	}
	return string(output), nil
}
