package providers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// openTofuTwin returns the address under which OpenTofu looks for a provider
// that Terraform locked, unless the lock already has an entry for it.
func (l lock) openTofuTwin(entry locked) (string, bool) {
	name, fromTerraform := strings.CutPrefix(entry.Address, state.TerraformRegistry+"/")
	twin := state.OpenTofuRegistry + "/" + name
	_, taken := l[twin]
	return twin, fromTerraform && !taken
}

// carryOverVersions keeps OpenTofu from upgrading what Terraform locked. By
// itself it keeps versions in the hashicorp namespace at most. Init removes the
// entries that turn out not to be needed.
func (i Installer) carryOverVersions(committed lock) error {
	if i.Release.Kind != toolchain.OpenTofu || i.readonly() {
		return nil
	}
	var twins []locked
	for _, entry := range committed.sorted() {
		if twin, ok := committed.openTofuTwin(entry); ok {
			twins = append(twins, locked{Address: twin, Version: entry.Version})
		}
	}
	if len(twins) == 0 {
		return nil
	}
	return writeLock(i.ModuleDir, twins)
}

// reviewLock covers the cases in which init succeeds although the lock file
// does not vouch for what was installed. The linked entries are verified already,
// and were put in place whether or not the module needs them.
func (i Installer) reviewLock(committed, linked lock) error {
	var uncovered []locked
	for _, entry := range committed.sorted() {
		dir := i.packageDir(entry.Address, entry.Version)
		_, fromImage := linked[entry.Address]
		fetched := fspath.Exists(dir) && !fromImage
		twin, hasTwin := committed.openTofuTwin(entry)
		switch {
		case i.Release.Kind == toolchain.OpenTofu && hasTwin && !fetched && fspath.Exists(i.packageDir(twin, entry.Version)):
			if i.readonly() {
				uncovered = append(uncovered, locked{Address: twin, Version: entry.Version})
				continue
			}
			i.Log.Warnf("%s was written by Terraform. %s keeps version %s, but OpenTofu's packages have other checksums, so the lock file did not verify it. To fix the repository, run `%s` and commit the result.",
				lockName, twin, entry.Version, i.lockCommand(source{}))
		case !fetched || len(entry.Hashes) == 0: // there is nothing to check, or the entry claims nothing
		case i.readonly():
			// Init can verify a zip by its zh: checksum, but plan checks the unpacked files.
			hash, err := hashDir(dir)
			if err == nil && !slices.Contains(entry.Hashes, hash) {
				uncovered = append(uncovered, entry)
			}
		case len(withScheme(entry.Hashes, contentScheme)) == 0 && i.cameUnpacked(entry):
			i.Log.Warnf("%s has only zh: checksums for %s, which cannot verify a package from an unpacked mirror. To fix the repository, run `%s` and commit the result.",
				lockName, entry, i.lockCommand(source{}))
		}
	}
	if len(uncovered) > 0 {
		return i.readonlyProblem(uncovered, nil)
	}
	return nil
}

func (i Installer) packageDir(address, version string) string {
	return filepath.Join(i.installRoot(), address, version, platform)
}

// cameUnpacked reports whether init linked a package from an unpacked mirror, so that it never saw a zip file.
func (i Installer) cameUnpacked(entry locked) bool {
	installed, _ := os.Stat(i.packageDir(entry.Address, entry.Version)) // SameFile is false for nil
	return slices.ContainsFunc(i.sources(entry.Address), func(from source) bool {
		original, _ := os.Stat(filepath.Join(from.location, entry.Address, entry.Version, platform))
		return from.kind == filesystemMirror && os.SameFile(installed, original)
	})
}
