package harness

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// plantedKey is a private key. One of its lines stands for it in the search for leaks.
var plantedKey = sync.OnceValue(func() string {
	block, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "")
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(block))
})

// holdsSecret looks for the word "canary", which is part of every secret in
// these tests and of nothing else, and for the private key.
func holdsSecret(text string) bool {
	return strings.Contains(strings.ToLower(text), "canary") || strings.Contains(text, strings.Split(plantedKey(), "\n")[3])
}

// planted returns source with a secret in each secret-bearing key that the test
// has not set itself. The backend's and the bucket's credentials always are secrets.
func planted(source, params Map) Map {
	all := Map{
		"private_key":     plantedKey(),
		"git_credentials": []Map{{"host": "git.invalid", "username": "ci", "password": "canary-git-password"}},
		"registry_tokens": Map{"registry.invalid": "canary-registry-token"},
	}
	// With a saved plan, a key would change what the test is about.
	if params != nil && params["plan_only"] == nil && params["plan_run"] == nil {
		all["plan_encryption_key"] = "canary plan passphrase"
	}
	maps.Copy(all, source)
	env := Map{"PLANTED_API_TOKEN": "canary-env-token"}
	switch given := source["env"].(type) {
	case Map:
		maps.Copy(env, given)
	case map[string]string:
		for name, value := range given {
			env[name] = value
		}
	}
	all["env"] = env
	return all
}

// Leaks returns an error if a step's output holds a secret, or if the step tried to leave this machine.
func (r *Resource) Leaks(output string) error {
	for line := range strings.Lines(output) {
		if holdsSecret(line) {
			return fmt.Errorf("a secret has leaked in the line %q", line)
		}
	}
	if requests := r.outside.Requests(); len(requests) > 0 {
		return fmt.Errorf("it tried to leave this machine: %v", requests)
	}
	return nil
}

// secretsLeft returns an error if a put has left a secret on disk. It allows one only in a file
// that the put was given, and in a state that the put could not save and has told the user to copy.
func secretsLeft(put *Result, inputs string) error {
	rescued := rescuedState(put.Verdict())
	allowed := func(path string) bool {
		if name, inBuild := strings.CutPrefix(path, put.Dir+"/"); inBuild {
			if _, err := os.Lstat(filepath.Join(inputs, name)); err == nil {
				return true
			}
		}
		return path == rescued
	}
	return errors.Join(SecretsIn(put.Dir, allowed), SecretsIn(put.TempDir, allowed))
}

// secretsPublished returns an error if a get has written a secret into a file that is meant for reviewers.
func secretsPublished(get *Result) error {
	return SecretsIn(get.Dir, func(path string) bool {
		return !slices.Contains([]string{"plan.txt", "plan.md", "plan_summary.json"}, filepath.Base(path))
	})
}

var copyCommand = regexp.MustCompile(`(?m)^  (?:cp|fly intercept .* -- cat) '?(/.*\.tfstate)'? (?:< /dev/null > )?errored\.tfstate$`)

// rescuedState returns the file that a verdict says to copy, or "".
func rescuedState(verdict string) string {
	match := copyCommand.FindStringSubmatch(verdict)
	if match == nil {
		return ""
	}
	return strings.ReplaceAll(match[1], `'\''`, "'")
}

// SecretsIn returns an error if a file below dir holds a secret and is not allowed to.
func SecretsIn(dir string, allowed func(path string) bool) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// A check keeps its initialised directory for the next one, and some tests give checks and puts one TMPDIR.
		keptByCheck := strings.Contains(path, "terraform-resource-check-")
		if !entry.Type().IsRegular() || keptByCheck || allowed(path) {
			return nil
		}
		found, err := fileHoldsSecret(os.DirFS(filepath.Dir(path)), entry.Name())
		if found {
			return fmt.Errorf("a secret remains in %s", path)
		}
		return err
	})
}

// fileHoldsSecret also looks inside a zip. A plan file is one, and embeds the backend's credentials.
func fileHoldsSecret(dir fs.FS, name string) (bool, error) {
	info, err := fs.Stat(dir, name)
	if err != nil {
		return false, err
	}
	isProviderOrEngine := info.Mode()&0o100 != 0 && info.Size() > 1<<20
	if info.IsDir() || isProviderOrEngine {
		return false, nil
	}
	content, err := fs.ReadFile(dir, name)
	if err != nil {
		return false, err
	}
	if archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content))); err == nil {
		for _, member := range archive.File {
			found, err := fileHoldsSecret(archive, filepath.Clean(member.Name))
			if found || err != nil {
				return found, err
			}
		}
	}
	return holdsSecret(string(content)), nil
}
