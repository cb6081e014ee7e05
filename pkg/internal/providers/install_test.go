package providers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
)

func TestGoodCaseIsOneQuietRun(t *testing.T) {
	eachEngine(t, testenv.Supported, func(b *build) {
		everySource["registry"](b, ours)
		b.env[cacheVariable] = b.t.TempDir()
		b.lock(ours.H1())
		b.install()
		b.wantRuns(1)
		b.wantInstalled(ours)
		if b.log.Len() > 0 {
			b.t.Error(&b.log)
		}
	})
}

func TestReadonlyOnAnEngineWithoutLockFiles(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.Terraform013}, func(b *build) {
		b.Lockfile = "readonly"
		b.useMirror(b.unpacked(ours))
		b.lock(theirs.H1())
		b.install()
		b.wantInstalled(ours)
	})
}

func TestUpgradesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode, variable, args string
		want                 *testenv.Package
	}{
		{"reconcile", "TF_CLI_ARGS_init", "-upgrade=false", ours},
		{"reconcile", "TF_CLI_ARGS_init", "-no-color --upgrade", newer},
		{"reconcile", "TF_CLI_ARGS", "-upgrade=true", newer},
		{"upgrade", "TF_CLI_ARGS", "", newer},
	} {
		b := newBuild(t, testenv.Terraform)
		b.Lockfile, b.env[c.variable] = c.mode, c.args
		b.useMirror(b.unpacked(ours, newer))
		b.lock(ours.H1())
		b.install()
		b.wantInstalled(c.want)
	}
	b := newBuild(t, testenv.Terraform)
	b.Lockfile, b.env["TF_CLI_ARGS_init"] = "readonly", "-upgrade"
	b.wantProblem("both upgraded and read-only")
	b.wantRuns(0)
}

func TestOtherFailuresComeBackUnchanged(t *testing.T) {
	eachEngine(t, testenv.Supported, func(b *build) {
		b.useServer(testenv.StartNetworkMirror(b.t, ours)).FailNext(99, http.StatusForbidden, "zips")
		if err := b.try(b.t.Context()); err == nil || !errors.Is(b.lastErr, err) {
			b.t.Errorf("got %v", err)
		}
		b.wantRuns(1)

		// A cache costs one more try, and is not blamed when that fails too.
		b.commands, b.env[cacheVariable] = nil, b.t.TempDir()
		if err := b.try(b.t.Context()); err == nil || !errors.Is(b.lastErr, err) {
			b.t.Errorf("with a cache: got %v", err)
		}
		b.wantRuns(2)
		if strings.Contains(b.log.String(), "damaged") {
			b.t.Error(&b.log)
		}
	})
}

func TestBadCacheEntriesAreNotFatal(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(b *build, entry string){
		"cut short": func(b *build, _ string) {
			testenv.NewPackage("null", "3.2.4", testenv.Platform, []byte("\x7fELF")).Unpack(b.t, b.env[cacheVariable], b.prefix())
		},
		"no program": func(b *build, entry string) { b.write(entry+"/LICENSE", "text") },
		"link to a mirror that is gone": func(b *build, entry string) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(entry), 0o700), os.Symlink(b.TempDir+"/gone", entry)); err != nil {
				b.t.Fatal(err)
			}
		},
		"other content": func(b *build, _ string) {
			if b.engine != testenv.Terraform013 { // which has no checksum to tell by
				replaced.Unpack(b.t, b.env[cacheVariable], b.prefix())
			}
			b.env["TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"] = "1"
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, testenv.Supported, func(b *build) {
				everySource["network mirror"](b, ours)
				b.env[cacheVariable] = b.t.TempDir()
				damage(b, filepath.Join(b.env[cacheVariable], b.address(), "3.2.4", testenv.Platform))
				b.lock(ours.H1())
				b.install()
				b.wantInstalled(ours)
			})
		})
	}
}

func TestDamagedCacheEntryDoesNotReachANewLockFile(t *testing.T) {
	eachEngine(t, lockingEngines, func(b *build) {
		everySource["network mirror"](b, ours)
		damaged := testenv.NewPackage("null", "3.2.4", testenv.Platform, nil)
		b.env[cacheVariable], b.env["TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"] = b.unpacked(damaged), "1"
		b.install()
		b.wantInstalled(ours)
		if strings.Contains(b.lockText(), damaged.H1()) {
			b.t.Error(b.lockText())
		}
	})
}

func TestSoundCacheIsKept(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.Terraform013, testenv.Terraform}, func(b *build) {
		genuine := testenv.RealPackage(b.t, "null", "3.2.4")
		everySource["network mirror"](b, genuine)
		b.env[cacheVariable] = b.unpacked(genuine)
		b.install()
		b.wantRuns(1)
	})
}

func TestReconcilingKeepsASoundCache(t *testing.T) {
	eachEngine(t, lockingEngines, func(b *build) {
		everySource["network mirror"](b, ours, theirs)
		cache := b.unpacked(ours)
		b.env[cacheVariable] = cache
		b.lock(theirs.H1())
		b.install()
		b.wantInstalled(ours)
		if b.env[cacheVariable] != cache {
			b.t.Error(&b.log)
		}
	})
}

func TestBypassLastsAndCombinesWithReconciling(t *testing.T) {
	// OpenTofu replaces such an entry by itself.
	eachEngine(t, []testenv.Engine{testenv.Terraform15, testenv.Terraform}, func(b *build) {
		genuine := testenv.RealPackage(b.t, "null", "3.2.4")
		server := b.useServer(testenv.StartNetworkMirror(b.t, genuine, theirs))
		cache := b.unpacked(replaced)
		b.write("cli.tfrc", server.CLIConfig+fmt.Sprintf("plugin_cache_dir = %q\nplugin_cache_may_break_dependency_lock_file = true\n", cache))
		b.lock(theirs.H1())
		b.install()
		wantText(b.t, b.log.String(), "the plugin cache "+cache, bothPlatforms)
		if !strings.HasPrefix(b.env[cacheVariable], b.TempDir) || strings.Contains(b.lockText(), replaced.H1()) {
			b.t.Errorf("cache %q, lock:\n%s", b.env[cacheVariable], b.lockText())
		}
		b.wantWorkingProvider()
	})
}

func TestTransientFailuresAreRetried(t *testing.T) {
	t.Parallel()
	// The engines wait between tries of their own, so each wording is tried once.
	oldest, newest := testenv.Supported[:1], currentEngines[:1]
	for _, c := range []struct {
		start   func(testenv.T, ...*testenv.Package) *testenv.ProviderServer
		status  int
		path    string
		engines []testenv.Engine
	}{
		{testenv.StartNetworkMirror, http.StatusTooManyRequests, "index.json", newest},
		{testenv.StartNetworkMirror, 520, "3.2.4.json", oldest},
		{testenv.StartNetworkMirror, http.StatusServiceUnavailable, "zips", testenv.Supported},
		{testenv.StartNetworkMirror, testenv.ResetConnection, "zips", testenv.Supported[:3]},
		{testenv.StartProviderRegistry, http.StatusBadGateway, "versions", currentEngines},
		{testenv.StartProviderRegistry, http.StatusInternalServerError, "signature", newest},
	} {
		t.Run(fmt.Sprint(c.status, " ", c.path), func(t *testing.T) {
			eachEngine(t, c.engines, func(b *build) {
				server := b.useServer(c.start(b.t, ours))
				server.FailNext(99, c.status, c.path)
				b.afterRun = func() { server.FailNext(0, 0, "") }
				b.install()
				b.wantRuns(2)
				wantText(b.t, b.log.String(), "Retrying init")
			})
		})
	}
}

func TestGitServerFailureIsRetried(t *testing.T) {
	eachEngine(t, currentEngines, func(b *build) {
		server := testenv.StartGit(b.t)
		maps.Copy(b.env, server.Env)
		b.env["GIT_TERMINAL_PROMPT"] = "0"
		b.write("main.tf", fmt.Sprintf(`module "m" { source = %q }`, server.Source))
		server.FailNext(1, http.StatusServiceUnavailable, "")
		// The second run gets as far as the login, which no retry can mend.
		wantText(b.t, stderrOf(b.try(b.t.Context())), "could not read Username")
		b.wantRuns(2)
	})
}

func TestRetriesEnd(t *testing.T) {
	eachEngine(t, []testenv.Engine{testenv.Terraform15}, func(b *build) {
		b.useServer(testenv.StartNetworkMirror(b.t, ours)).FailNext(99, http.StatusServiceUnavailable, "zips")
		b.env[cacheVariable] = b.t.TempDir() // an outage is not the fault of the cache
		if err := b.try(b.t.Context()); err == nil || !errors.Is(b.lastErr, err) {
			b.t.Errorf("got %v", err)
		}
		b.wantRuns(4)

		ctx, cancel := context.WithCancel(b.t.Context())
		b.commands, b.afterRun = nil, cancel
		if b.try(ctx) == nil {
			b.t.Error("an aborted install succeeded")
		}
		b.wantRuns(1)
	})
}

func TestTransientText(t *testing.T) {
	for text, want := range map[string]bool{
		"Error: Get \"https://example.com\": net/http: request canceled\n(Client.Timeout\nexceeded while awaiting headers)": true,
		"│ Error: read tcp: connection\n│ reset by peer":                                                                    true,
		"Error: operation error S3: https response error StatusCode: 503":                                                   true,
		"Error: operation error S3: https response error StatusCode: 403":                                                   false,
		"Error: Unsupported argument\n  on main.tf line 503:\n 503: timeout = 500":                                          false,
		"Error: x509: certificate signed by unknown authority":                                                              false,
		"Warning: i/o timeout\n\nError: Invalid block definition":                                                           false,
	} {
		if got := transient(fmt.Errorf("init: %w", &runError{text})) != ""; got != want {
			t.Errorf("transient is %v for %q", got, text)
		}
	}
}
