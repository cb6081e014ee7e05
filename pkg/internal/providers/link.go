package providers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

// linkFromImage installs each locked provider that the image holds, as a link, and returns their entries.
//
// The engine is never told of the image's cache. As a mirror it would take part in
// choosing versions, and as a plugin cache it would be written to. Init finds the
// provider installed, checks it against the lock file, and fetches only the others.
func (i Installer) linkFromImage() (lock, error) {
	cache := i.imageCache()
	if err := i.unlinkFrom(cache); err != nil {
		return nil, err
	}
	if !i.Release.Features().KeepsInstalledProviders {
		return nil, nil
	}
	linked := lock{}
	for _, entry := range readLock(i.ModuleDir).sorted() {
		link := i.packageDir(entry.Address, entry.Version)
		occupied := fspath.Exists(link) || fspath.IsLink(link)
		if occupied || len(entry.Hashes) == 0 || !fspath.Exists(cache.packageDir(entry)) {
			continue
		}
		// Init would unpack through a link whose package it does not accept, so we check first.
		hash := cache.likelyHash(entry)
		if !cache.vouches(entry, hash) {
			i.warnOfUnusable(entry)
			continue
		}
		if !slices.Contains(entry.Hashes, hash) {
			if i.readonly() {
				continue // and fail as the put would in any other image
			}
			if err := i.addVerifiedChecksum(entry, hash); err != nil {
				return nil, err
			}
		}
		if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
			return nil, err
		}
		if err := os.Symlink(cache.packageDir(entry), link); err != nil {
			return nil, err
		}
		i.Log.Printf("Using %s from %s", entry, cache)
		linked[entry.Address] = entry
	}
	return linked, nil
}

func (i Installer) imageCache() imageCache { return imageCacheOf(i.Env, i.ModuleDir) }

func (i Installer) warnOfUnusable(entry locked) {
	i.Log.Warnf("%s in %s is damaged, or %s does not vouch for it, so it comes from its usual source. To mend that, build the image again with `install-providers` and this lock file.",
		entry, i.imageCache(), lockName)
}

// unlinkDamaged is for a failed init, which may have met damage that left the modification times as they were.
// It returns the entries that stay linked.
func (i Installer) unlinkDamaged(linked lock) (lock, error) {
	cache, sound := i.imageCache(), lock{}
	for _, entry := range linked.sorted() {
		if cache.vouches(entry, cache.computedHash(entry)) {
			sound[entry.Address] = entry
			continue
		}
		i.warnOfUnusable(entry)
		if err := os.RemoveAll(i.packageDir(entry.Address, entry.Version)); err != nil {
			return nil, err
		}
	}
	return sound, nil
}

// refuseDamaged is for a pipeline that names the image's cache as its mirror. Init then takes
// the packages that we did not link from there too, and only an h1: checksum lets it verify one.
func (i Installer) refuseDamaged(linked lock) error {
	cache := i.imageCache()
	for _, entry := range readLock(i.ModuleDir).sorted() {
		_, verified := linked[entry.Address]
		installed, _ := os.Stat(i.packageDir(entry.Address, entry.Version)) // SameFile is false for nil
		original, _ := os.Stat(cache.packageDir(entry))
		if !verified && os.SameFile(installed, original) && cache.isDamaged(entry) {
			return &diagnose.Problem{
				Summary: fmt.Sprintf("%s in %s is damaged, and that directory is also its mirror", entry, cache),
				Advice:  "Build the image again with `install-providers`, or name another mirror.",
			}
		}
	}
	return nil
}

func (i Installer) addVerifiedChecksum(entry locked, hash string) error {
	i.Log.Printf("Adding the %s checksum of %s for this build (verified when the image was built)", platform, entry)
	entry.Hashes = append(slices.Clone(entry.Hashes), hash)
	return writeLock(i.ModuleDir, []locked{entry})
}

// unlinkFrom removes the links of an earlier init, for which the lock file may no longer vouch.
func (i Installer) unlinkFrom(cache imageCache) error {
	for _, link := range glob(i.installRoot(), "*/*/*/*/"+platform) {
		target, _ := os.Readlink(link) // empty for a directory
		if !strings.HasPrefix(target, string(cache)+"/") {
			continue
		}
		if err := os.Remove(link); err != nil {
			return err
		}
	}
	return nil
}
