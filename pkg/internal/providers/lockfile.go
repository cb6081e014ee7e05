package providers

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

const (
	lockName = ".terraform.lock.hcl"
	// contentScheme marks a checksum of a package's files, zipped or not.
	contentScheme = "h1:"
	// zipScheme marks a checksum of a zip file, as registries sign them.
	zipScheme = "zh:"
)

// locked is one provider block of a lock file.
type locked struct {
	Address string   `hcl:"address,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

func (l locked) String() string { return l.Address + " " + l.Version }

// lock holds the entries of a lock file by address.
type lock map[string]locked

func (l lock) sorted() []locked {
	return slices.SortedFunc(maps.Values(l), func(a, b locked) int { return strings.Compare(a.Address, b.Address) })
}

func withScheme(hashes []string, scheme string) []string {
	return slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool { return !strings.HasPrefix(hash, scheme) })
}

// without returns the hashes that others does not have.
func without(hashes, others []string) []string {
	return slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool { return slices.Contains(others, hash) })
}

// lockBytes returns nil if there is no lock file.
func lockBytes(dir string) []byte {
	text, _ := os.ReadFile(filepath.Join(dir, lockName))
	return text
}

// readLock returns nothing for a missing or broken file, which is the engine's to report.
func readLock(dir string) lock {
	entries, _ := parseLock(lockBytes(dir), lockName)
	return entries
}

// parseLock passes over what a later engine may add to the format.
func parseLock(text []byte, name string) (lock, error) {
	file, faults := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	if faults.HasErrors() {
		return nil, faults
	}
	var content struct {
		Providers []locked `hcl:"provider,block"`
		Rest      hcl.Body `hcl:",remain"`
	}
	if faults := gohcl.DecodeBody(file.Body, nil, &content); faults.HasErrors() {
		return nil, faults
	}
	entries := lock{}
	for _, entry := range content.Providers {
		entries[entry.Address] = entry
	}
	return entries, nil
}

// writeLock sets the version and checksums of entries, and keeps all else in the file.
func writeLock(dir string, entries []locked) error {
	file, faults := hclwrite.ParseConfig(append(bytes.TrimSpace(lockBytes(dir)), '\n'), lockName, hcl.InitialPos)
	if faults.HasErrors() {
		return fmt.Errorf("updating the lock file: %w", faults)
	}
	for _, entry := range entries {
		block := file.Body().FirstMatchingBlock("provider", []string{entry.Address})
		if block == nil {
			block = file.Body().AppendNewBlock("provider", []string{entry.Address})
		}
		block.Body().SetAttributeValue("version", cty.StringVal(entry.Version))
		var hashes []cty.Value
		for _, hash := range slices.Compact(slices.Sorted(slices.Values(entry.Hashes))) {
			hashes = append(hashes, cty.StringVal(hash))
		}
		if len(hashes) > 0 {
			block.Body().SetAttributeValue("hashes", cty.ListVal(hashes))
		}
	}
	return replaceLock(dir, file.Bytes())
}

// replaceLock removes the file if text is nil. Like the engines it renames,
// since the file may be read-only, or a link that other modules share.
func replaceLock(dir string, text []byte) error {
	path := filepath.Join(dir, lockName)
	if bytes.Equal(text, lockBytes(dir)) {
		return nil
	}
	if text == nil {
		return os.Remove(path)
	}
	if err := os.WriteFile(path+".next", text, 0o644); err != nil {
		return fmt.Errorf("updating the lock file: %w", err)
	}
	return os.Rename(path+".next", path)
}
