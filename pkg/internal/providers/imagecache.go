package providers

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"terraform-resource/internal/files"
	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/environ"
)

// ImageCacheVar names the directory that install-providers fills.
const ImageCacheVar = "TF_RESOURCE_PROVIDERS_DIR"

// imageCache is that directory, laid out as an unpacked mirror.
//
// Beside each package lies a file of receipts. A lock file from another platform
// has no checksum of the unpacked files, and the zip file that it could verify is
// gone. A receipt records that init accepted these files for such a lock entry.
type imageCache string

func imageCacheOf(env environ.Environ, workDir string) imageCache {
	return imageCache(fspath.Resolve(workDir, cmp.Or(env.Get(ImageCacheVar), "/opt/providers")))
}

func (c imageCache) packageDir(entry locked) string {
	return filepath.Join(string(c), entry.Address, entry.Version, platform)
}

func (c imageCache) receiptFile(entry locked) string { return c.packageDir(entry) + ".verified" }

// receipt is one line: the checksum of the package's files, then every checksum of the lock entry.
func receipt(hash string, entry locked) string {
	return hash + " " + strings.Join(slices.Sorted(slices.Values(entry.Hashes)), " ")
}

func (c imageCache) receipts(entry locked) []string {
	text, _ := os.ReadFile(c.receiptFile(entry)) // without them the package merely goes unused
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// vouches reports whether the entry accepts its package, given the package's checksum.
func (c imageCache) vouches(entry locked, hash string) bool {
	accepted := slices.Contains(entry.Hashes, hash) || slices.Contains(c.receipts(entry), receipt(hash, entry))
	return accepted && hasProgram(c.packageDir(entry))
}

// computedHash reads every byte of a package. It is empty if they cannot be read.
func (c imageCache) computedHash(entry locked) string {
	hash, _ := hashDir(c.packageDir(entry))
	return hash
}

// isDamaged reports whether a package differs from the one that install-providers put there, if it put one.
func (c imageCache) isDamaged(entry locked) bool {
	receipts := c.receipts(entry)
	return len(receipts) > 0 && !strings.HasPrefix(receipts[0], c.computedHash(entry)+" ")
}

// likelyHash takes the checksum of an untouched package from its receipt, which
// saves a second on a large provider. Init computes it again in any case.
func (c imageCache) likelyHash(entry locked) string {
	receipts := c.receipts(entry)
	if len(receipts) == 0 || !isStamped(c.packageDir(entry)) {
		return c.computedHash(entry)
	}
	hash, _, _ := strings.Cut(receipts[0], " ")
	return hash
}

// stampTime is the modification time of everything in a package, until something is written, added or removed.
var stampTime = time.Unix(0, 0)

func stamp(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Chtimes(path, stampTime, stampTime))
	})
}

func isStamped(dir string) bool {
	stamped := true
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // which passes every error to us
		stamped = stamped && err == nil && info.ModTime().Equal(stampTime)
		return nil
	})
	return stamped
}

// add copies in the package that init installed in dir for the entry, in place of any that was there.
func (c imageCache) add(entry locked, dir string) error {
	final := c.packageDir(entry)
	if err := os.MkdirAll(filepath.Dir(final), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(string(c), ".partial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	copied := filepath.Join(staging, platform)
	if err := copyPackage(dir, copied); err != nil {
		return err
	}
	hash, err := hashDir(dir)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(final); err != nil {
		return err
	}
	if err := os.Rename(copied, final); err != nil {
		return err
	}
	if err := c.addReceipt(entry, hash); err != nil {
		return err
	}
	return stamp(final)
}

// addReceipt also drops the receipts of any other package that was there before.
func (c imageCache) addReceipt(entry locked, hash string) error {
	receipts := slices.DeleteFunc(c.receipts(entry), func(line string) bool { return !strings.HasPrefix(line, hash+" ") })
	receipts = append(receipts, receipt(hash, entry))
	slices.Sort(receipts)
	return os.WriteFile(c.receiptFile(entry), []byte(strings.Join(slices.Compact(receipts), "\n")+"\n"), 0o644)
}

// copyPackage follows links, which may lead into a mirror that the image will not have.
func copyPackage(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	names, err := dirhash.DirFiles(from, "")
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := copyReadOnly(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// copyReadOnly makes a copy that every user can read, and run if anyone could run the original.
func copyReadOnly(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	mode := os.FileMode(0o444)
	if info.Mode()&0o111 != 0 {
		mode = 0o555
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return files.Copy(to, mode, original)
}
