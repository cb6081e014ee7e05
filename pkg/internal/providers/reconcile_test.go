package providers

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
)

const bothPlatforms = "-platform=" + testenv.OtherPlatform + " -platform=" + testenv.Platform

func eachSource(t *testing.T, engines []testenv.Engine, test func(b *build, serve func(...*testenv.Package))) {
	t.Parallel()
	for name, use := range everySource {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, engines, func(b *build) { test(b, func(packages ...*testenv.Package) { use(b, packages...) }) })
		})
	}
}

func TestLockFromAnotherPlatformIsReconciled(t *testing.T) {
	eachSource(t, lockingEngines, func(b *build, serve func(...*testenv.Package)) {
		p := ours
		if b.engine == testenv.Terraform { // once for each source, as it is large
			p = testenv.RealPackage(b.t, "null", "3.2.4")
		}
		serve(p, theirs, newer)
		b.lock(theirs.H1())
		b.install()
		b.wantInstalled(p)
		wantText(b.t, b.lockText(), p.H1(), theirs.H1())
		wantText(b.t, b.log.String(), b.address()+" 3.2.4", b.Release.Kind.Binary()+" providers lock ", bothPlatforms)
		if p != ours {
			b.wantWorkingProvider()
		}
	})
}

func TestReplacedPackageIsRefusedThoughAnotherPlatformMatches(t *testing.T) {
	eachSource(t, []testenv.Engine{testenv.Terraform15}, func(b *build, serve func(...*testenv.Package)) {
		serve(replaced, theirs)
		b.lock(theirs.H1(), ours.H1())
		b.wantProblem("possible tampering", b.address(), testenv.OtherPlatform+" matches, but", "providers lock")
	})
}

func TestRefusedPackages(t *testing.T) {
	t.Parallel()
	otherBuild := testenv.NewPackage("null", "3.2.4", testenv.OtherPlatform, []byte("another build"))
	for name, c := range map[string]struct {
		source string
		serve  []*testenv.Package
		lock   []string
	}{
		"no other platform":      {"unpacked mirror", []*testenv.Package{ours}, []string{theirs.H1()}},
		"other platform differs": {"plugin_dir", []*testenv.Package{ours, otherBuild}, []string{theirs.H1()}},
		"zh only":                {"packed mirror", []*testenv.Package{replaced, theirs}, []string{ours.ZH(), theirs.ZH()}},
		"signed again":           {"registry", []*testenv.Package{replaced, theirs}, []string{theirs.H1(), ours.ZH(), theirs.ZH()}},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, currentEngines, func(b *build) {
				everySource[c.source](b, c.serve...)
				b.lock(c.lock...)
				b.wantProblem("possible tampering", b.address()+" 3.2.4", "-platform="+testenv.Platform)
			})
		})
	}
}

func TestOneSourceCannotVouchForAnother(t *testing.T) {
	eachEngine(t, currentEngines, func(b *build) {
		b.PluginDir = b.unpacked(theirs)
		b.env["TF_CLI_ARGS_init"] = "-plugin-dir " + b.unpacked(replaced)
		b.lock(theirs.H1())
		b.wantProblem("possible tampering")
	})
}

func TestSeveralProvidersFromPluginDirInArguments(t *testing.T) {
	eachEngine(t, currentEngines, func(b *build) {
		random := testenv.StandIn("random", "3.7.2", testenv.Platform)
		otherRandom := testenv.StandIn("random", "3.7.2", "windows_amd64")
		for _, p := range []*testenv.Package{ours, theirs, random, otherRandom} {
			p.Unpack(b.t, b.ModuleDir+"/vendor", b.prefix())
		}
		b.env["TF_CLI_ARGS_init"] = "-plugin-dir=vendor"
		b.require("hashicorp/null", "hashicorp/random")
		// Registry checksums say nothing about an unpacked package.
		b.write(lockName, lockEntry(b.address(), "3.2.4", theirs.H1(), theirs.ZH(), ours.ZH())+lockEntry(b.prefix()+"/random", "3.7.2", otherRandom.H1()))
		b.install()
		b.wantRuns(2)
		b.wantInstalled(random)
		wantText(b.t, b.log.String(), "-fs-mirror=vendor "+bothPlatforms+" -platform=windows_amd64")
	})
}

func TestUsersOwnMirrorsAreFollowed(t *testing.T) {
	eachEngine(t, currentEngines, func(b *build) {
		server := b.useServer(testenv.StartNetworkMirror(b.t, ours, theirs))
		b.write("cli.tfrc", `provider_installation {
  filesystem_mirror {
    path    = "`+b.unpacked(replaced)+`"
    exclude = ["hashicorp/*"]
  }
  network_mirror {
    url     = "`+strings.Replace(server.MirrorURL, "//", "//user:canary-mirror@", 1)+`"
    include = ["`+b.host()+`/*/*"]
  }
}`)
		b.lock(theirs.H1())
		b.install()
		b.wantInstalled(ours)
		wantText(b.t, b.log.String()+strings.Join(b.commands, "\n"), "-net-mirror="+server.MirrorURL)
	})
}

func TestChecksumThatDoesNotHelpIsAddedOnce(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.Terraform}, func(b *build) {
		b.useMirror(b.unpacked(ours, theirs))
		b.lock(theirs.H1())
		// Init gets another package than the one that the mirror is seen to hold.
		b.Engine = withPluginDir{b, b.unpacked(replaced)}
		wantText(b.t, stderrOf(b.try(b.t.Context())), mismatchText)
		b.wantRuns(2)
	})
}

type withPluginDir struct {
	*build
	dir string
}

func (w withPluginDir) Init(ctx context.Context, o InitOptions) error {
	return w.Run(ctx, w.ModuleDir, o.Env, "init", "-no-color", "-plugin-dir="+w.dir)
}

func TestSourceThatIsDownIsNotTampering(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.Terraform}, func(b *build) {
		b.useServer(testenv.StartNetworkMirror(b.t, ours, theirs)).FailNext(99, http.StatusBadGateway, testenv.OtherPlatform)
		b.lock(theirs.H1())
		if err := b.try(b.t.Context()); err == nil || !errors.Is(b.lastErr, err) {
			b.t.Errorf("want the engine's error, got %v", err)
		}
	})
}

func TestZipChecksumsAlone(t *testing.T) {
	t.Parallel()
	t.Run("registry", func(t *testing.T) {
		eachEngine(t, currentEngines, func(b *build) {
			everySource["registry"](b, ours, theirs)
			b.lock(ours.ZH(), theirs.ZH())
			b.install()
			b.wantRuns(1)
			if b.log.Len() > 0 {
				b.t.Error(&b.log)
			}
		})
	})
	t.Run("of another platform", func(t *testing.T) {
		eachEngine(t, currentEngines, func(b *build) {
			everySource["registry"](b, ours, theirs)
			b.lock(theirs.ZH())
			b.install()
			b.wantInstalled(ours)
		})
	})
	t.Run("unpacked mirror", func(t *testing.T) {
		eachEngine(t, lockingEngines, func(b *build) {
			b.useMirror(b.unpacked(ours))
			b.lock(ours.ZH(), theirs.ZH())
			b.install()
			wantText(b.t, b.log.String(), "only zh: checksums for "+b.address())
		})
	})
}

func TestReadonly(t *testing.T) {
	t.Parallel()
	command := "-platform=" + testenv.Platform
	for name, test := range map[string]func(*build){
		"complete": func(b *build) {
			b.useMirror(b.unpacked(ours))
			b.lock(ours.H1())
			b.install()
		},
		"other platform": func(b *build) {
			b.useMirror(b.unpacked(ours, theirs))
			b.Lockfile, b.env["TF_CLI_ARGS_init"] = "reconcile", "-lockfile=readonly"
			b.lock(theirs.H1())
			b.wantProblem("read-only", b.address(), b.Release.Kind.Binary()+" providers lock -fs-mirror=", command)
		},
		"no lock file": func(b *build) {
			b.useMirror(b.unpacked(ours))
			b.wantProblem("does not list", command)
		},
		"init passes and plan would not": func(b *build) {
			everySource["registry"](b, ours, theirs)
			b.lock(theirs.H1(), theirs.ZH(), ours.ZH())
			b.wantProblem("read-only", b.Release.Kind.Binary()+" providers lock "+command)
			if b.Run(b.t.Context(), b.ModuleDir, environ.Of(b.env), "plan", "-no-color") == nil {
				b.t.Fatal("plan passes")
			}
			wantText(b.t, stderrOf(b.lastErr), "does not match any of the checksums")
			b.commands = b.commands[:len(b.commands)-1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, lockingEngines, func(b *build) {
				b.Lockfile = "readonly"
				test(b)
				b.wantRuns(1)
			})
		})
	}
}

func TestOpenTofuKeepsVersionsThatTerraformLocked(t *testing.T) {
	t.Parallel()
	for _, namespace := range []string{"hashicorp", "example"} {
		for _, mode := range []string{"reconcile", "readonly"} {
			t.Run(namespace+" "+mode, func(t *testing.T) {
				b := newBuild(t, testenv.OpenTofu)
				b.Lockfile = mode
				b.require(namespace + "/null")
				everySource["network mirror"](b, ours, newer)
				b.write(lockName, lockEntry("registry.terraform.io/"+namespace+"/null", "3.2.4", theirs.H1()))
				if mode == "readonly" {
					b.wantProblem("read-only", "tofu providers lock")
					return
				}
				b.install()
				b.wantRuns(1)
				if got := readLock(b.ModuleDir)[b.host()+"/"+namespace+"/null"].Version; got != "3.2.4" {
					t.Errorf("installed %q", got)
				}
				wantText(t, b.log.String(), "written by Terraform", "did not verify")
			})
		}
	}
}

func TestOpenTofuChecksAnExplicitTerraformAddress(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.OpenTofu}, func(b *build) {
		const address = "registry.terraform.io/hashicorp/null"
		b.require(address)
		everySource["network mirror"](b, ours, theirs)
		b.write(lockName, lockEntry(address, "3.2.4", theirs.H1()))
		b.install()
		if entries := readLock(b.ModuleDir); len(entries) != 1 || !slices.Contains(entries[address].Hashes, ours.H1()) {
			b.t.Error(b.lockText())
		}
	})
}
