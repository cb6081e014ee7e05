package providers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
)

// inImage puts a package into the image's cache, as if init had accepted it for a lock entry with these checksums.
func (b *build) inImage(prefix string, p *testenv.Package, hashes ...string) (program string) {
	b.t.Helper()
	mirror := b.t.TempDir()
	p.Unpack(b.t, mirror, prefix)
	entry, cache := locked{Address: prefix + "/" + p.Name, Version: p.Version, Hashes: hashes}, imageCache(b.env[ImageCacheVar])
	assert.Must(b.t, cache.add(entry, imageCache(mirror).packageDir(entry)))
	return glob(cache.packageDir(entry), "*")[0]
}

// wantInImage fails the test unless the image's cache holds exactly this package of the null provider.
func (b *build) wantInImage(p *testenv.Package) {
	b.t.Helper()
	dirs := glob(b.env[ImageCacheVar], "*/*/*/*/"+platform)
	assert.Equal(b.t, len(dirs), 1)
	hash, err := hashDir(dirs[0])
	assert.Must(b.t, err)
	assert.Equal(b.t, hash, p.H1())
}

func (b *build) wantFromImage(want bool) {
	b.t.Helper()
	target, _ := os.Readlink(b.packageDir(b.address(), "3.2.4"))
	if strings.HasPrefix(target, b.env[ImageCacheVar]) != want {
		b.t.Errorf("the provider leads to %q\nlog: %s", target, &b.log)
	}
}

// offerWithoutDownloads starts a source that lists the packages, but refuses to deliver those whose name has part.
func (b *build) offerWithoutDownloads(part string, packages ...*testenv.Package) {
	b.useServer(testenv.StartNetworkMirror(b.t, packages...)).FailNext(99, 403, "zips/terraform-provider-"+part)
}

func TestImageServesWhatItHasAndTheSourceTheRest(t *testing.T) {
	eachEngine(t, testenv.Matrix[1:], func(b *build) {
		random := testenv.StandIn("random", "3.7.2", testenv.Platform)
		b.offerWithoutDownloads("null", ours, random)
		b.inImage(b.prefix(), ours, ours.H1())
		b.env[cacheVariable] = b.t.TempDir()
		b.require("hashicorp/null", "hashicorp/random")
		b.write(lockName, lockEntry(b.address(), "3.2.4", ours.H1())+lockEntry(b.prefix()+"/random", "3.7.2", random.H1()))
		b.install()
		b.wantRuns(1)
		b.wantFromImage(true)
		b.wantInstalled(random)
		b.wantInImage(ours)
		assert.Equal(b.t, len(glob(b.env[cacheVariable], "*/*/random/*/"+platform)), 1)
	})
}

func TestImageNeverChoosesAVersion(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		engines []testenv.Engine
		prepare func(*build)
	}{
		"no lock file":     {currentEngines, func(*build) {}},
		"another version":  {currentEngines[:1], func(b *build) { b.write(lockName, lockEntry(b.address(), "3.3.0", newer.H1())) }},
		"upgrade":          {currentEngines, func(b *build) { b.lock(ours.H1()); b.Lockfile = "upgrade" }},
		"lock file unread": {[]testenv.Engine{testenv.Terraform013}, func(b *build) { b.lock(ours.H1()) }},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, c.engines, func(b *build) {
				everySource["packed mirror"](b, ours, newer)
				b.inImage(b.prefix(), ours, ours.H1())
				c.prepare(b)
				b.install()
				b.wantInstalled(newer)
				b.wantInImage(ours)
			})
		})
	}
}

func TestUpgradeToTheSameVersionUsesTheImage(t *testing.T) {
	eachEngine(t, lockingEngines, func(b *build) {
		b.offerWithoutDownloads("null", ours)
		b.inImage(b.prefix(), ours, ours.H1())
		b.lock(ours.H1())
		b.Lockfile = "upgrade"
		b.install()
		b.wantFromImage(true)
	})
}

// Terraform 1.5 unpacks through a link that it finds in its way, and Terraform 1.15 refuses to go on.
func TestImageIsNeitherUsedNorWrittenWithoutAMatch(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*build){
		"other content": func(b *build) {
			b.inImage(b.prefix(), replaced, replaced.H1())
			b.lock(ours.H1())
		},
		"receipt for another lock file": func(b *build) {
			b.inImage(b.prefix(), replaced, replaced.ZH(), theirs.ZH())
			b.lock(ours.ZH(), theirs.ZH())
		},
		"changed since its receipt": func(b *build) {
			assert.Must(b.t, os.Remove(b.inImage(b.prefix(), ours, ours.ZH())))
			replaced.Unpack(b.t, b.env[ImageCacheVar], b.prefix())
			b.lock(ours.ZH())
		},
		"link from an earlier init": func(b *build) {
			program, link := b.inImage(b.prefix(), replaced, replaced.H1()), b.packageDir(b.address(), "3.2.4")
			assert.Must(b.t, os.MkdirAll(filepath.Dir(link), 0o700))
			assert.Must(b.t, os.Symlink(filepath.Dir(program), link))
			b.lock(ours.H1())
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, []testenv.Engine{testenv.Terraform15}, func(b *build) {
				everySource["packed mirror"](b, ours)
				prepare(b)
				b.install()
				b.wantRuns(1)
				b.wantInstalled(ours)
				b.wantInImage(replaced)
				wantText(b.t, b.log.String(), "is damaged, or .terraform.lock.hcl does not vouch for it")
			})
		})
	}
}

func TestDamageThatKeepsTheTimesIsNoticed(t *testing.T) {
	eachEngine(t, lockingEngines, func(b *build) {
		everySource["packed mirror"](b, ours)
		program := b.inImage(b.prefix(), ours, ours.H1())
		assert.Must(b.t, os.Remove(program))
		replaced.Unpack(b.t, b.env[ImageCacheVar], b.prefix())
		assert.Must(b.t, os.Chmod(program, 0o555))
		assert.Must(b.t, stamp(filepath.Dir(program)))
		b.lock(ours.H1())
		b.install()
		b.wantInstalled(ours)
	})
}

func TestImageIsNotUsedOnceItsProgramCannotRun(t *testing.T) {
	eachEngine(t, currentEngines[:1], func(b *build) {
		everySource["packed mirror"](b, ours)
		assert.Must(b.t, os.Chmod(b.inImage(b.prefix(), ours, ours.H1()), 0o444))
		b.lock(ours.H1())
		b.install()
		b.wantFromImage(false)
	})
}

func TestReceiptDoesNotWidenAReadonlyLock(t *testing.T) {
	eachEngine(t, currentEngines[:1], func(b *build) {
		everySource["packed mirror"](b, ours)
		b.inImage(b.prefix(), ours, theirs.H1(), ours.ZH())
		b.lock(theirs.H1(), ours.ZH())
		b.Lockfile = "readonly"
		b.wantProblem("read-only")
	})
}

func TestImageDoesNotHideThatOpenTofuTookAnotherPackage(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.OpenTofu}, func(b *build) {
		everySource["packed mirror"](b, ours)
		b.inImage("registry.terraform.io/hashicorp", replaced, replaced.H1())
		b.write(lockName, lockEntry("registry.terraform.io/hashicorp/null", "3.2.4", replaced.H1()))
		b.install()
		b.wantInstalled(ours)
		wantText(b.t, b.log.String(), "was written by Terraform")
	})
}

// Init cannot verify an unpacked package by a zh: checksum, and takes it as it is.
func TestDamageIsRefusedWhenTheImageIsTheMirror(t *testing.T) {
	eachEngine(t, currentEngines[:1], func(b *build) {
		assert.Must(b.t, os.Remove(b.inImage(b.prefix(), ours, ours.ZH())))
		replaced.Unpack(b.t, b.env[ImageCacheVar], b.prefix())
		b.useMirror(b.env[ImageCacheVar])
		b.lock(ours.ZH())
		wantText(b.t, fmt.Sprint(b.try(b.t.Context())), "hashicorp/null 3.2.4", "is damaged", "install-providers")
	})
}
