package providers

import (
	"os"
	"path/filepath"
	"strings"
)

// openTofuTwin returns the address under which OpenTofu looks for a provider
// that Terraform locked, unless the lock already has an entry for it.
func (l lock) openTofuTwin(entry locked) (string, bool) {
	name, fromTerraform := strings.CutPrefix(entry.Address, "registry.terraform.io/")
	twin := "registry.opentofu.org/" + name
	_, taken := l[twin]
	return twin, fromTerraform && !taken
}

// carryOverVersions keeps OpenTofu from upgrading what Terraform locked. By
// itself it keeps versions in the hashicorp namespace at most. Init removes the
// entries that turn out not to be needed.
func (r *run) carryOverVersions(before lock) error {
	var twins []locked
	for _, entry := range before.sorted() {
		if twin, ok := before.openTofuTwin(entry); ok {
			twins = append(twins, locked{Address: twin, Version: entry.Version})
		}
	}
	if len(twins) == 0 {
		return nil
	}
	return writeLock(r.ModuleDir, twins...)
}

// reviewLock covers the cases in which init succeeds although the lock file
// does not vouch for what was installed.
func (r *run) reviewLock(before lock) error {
	if r.upgrade {
		return nil
	}
	var uncovered []locked
	for _, entry := range before.sorted() {
		dir := r.packageDir(entry.Address, entry.Version)
		twin, hasTwin := before.openTofuTwin(entry)
		switch {
		case r.OpenTofu && hasTwin && !exists(dir) && exists(r.packageDir(twin, entry.Version)):
			if r.readonly {
				uncovered = append(uncovered, locked{Address: twin, Version: entry.Version})
				continue
			}
			r.Log.Warnf("%s was written by Terraform. %s keeps version %s, but OpenTofu's packages have other checksums, so the lock file did not verify it. To fix the repository, run `%s` and commit the result.",
				lockName, twin, entry.Version, r.lockCommand(nil, nil))
		case !exists(dir) || len(entry.Hashes) == 0:
		case r.readonly:
			// Init can verify a zip by its zh: checksum, but plan checks the unpacked files.
			if hash, err := hashDir(dir); err == nil && !overlap(entry.Hashes, []string{hash}) {
				uncovered = append(uncovered, entry)
			}
		case len(withScheme(entry.Hashes, contentScheme)) == 0 && r.cameUnpacked(entry):
			r.Log.Warnf("%s has only zh: checksums for %s, which cannot verify a package from an unpacked mirror. To fix the repository, run `%s` and commit the result.",
				lockName, entry, r.lockCommand(nil, nil))
		}
	}
	if len(uncovered) > 0 {
		return r.readonlyProblem(uncovered, nil)
	}
	return nil
}

func (r *run) packageDir(address, version string) string {
	return filepath.Join(r.installRoot(), address, version, platform)
}

func (r *run) cameUnpacked(entry locked) bool {
	installed, err := os.Stat(r.packageDir(entry.Address, entry.Version))
	if err != nil {
		return false
	}
	for _, from := range r.sources(entry.Address) {
		if from.kind != filesystemMirror {
			continue
		}
		if original, err := os.Stat(filepath.Join(from.location, entry.Address, entry.Version, platform)); err == nil && os.SameFile(installed, original) {
			return true
		}
	}
	return false
}
