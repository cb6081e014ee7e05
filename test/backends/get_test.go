package backends

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

func TestGetDeliversTheVersionAskedFor(t *testing.T) {
	type bucket struct {
		engine testenv.Engine
		// start returns what makes the bucket keep old versions from then on.
		start  func(*harness.Resource) (keep func())
		remedy string
	}
	harness.Each(t, map[string]bucket{
		"s3": {testenv.Terraform, func(p *harness.Resource) func() { return p.S3.KeepVersions }, "s3:ListBucketVersions"},
		"gcs": {testenv.OpenTofu, func(p *harness.Resource) func() {
			server := testenv.StartGCS(p.T)
			p.UseServer("gcs", server)
			return server.KeepVersions
		}, "object versioning"},
		"azurerm": {testenv.OpenTofu, func(p *harness.Resource) func() {
			p.UseBackend("azurerm")
			return func() { p.BackendConfig()["snapshot"] = true }
		}, "snapshot: true"},
	}, func(t *testing.T, c bucket) {
		p := on(t, "s3", c.engine)
		keep := c.start(p)
		p.Source["env_name"] = "staging"
		apply := func(greeting string) resource.Version {
			return p.MustPut(Map{"vars": Map{"greeting": greeting}}).Version
		}
		lost := apply("lost")
		second := apply("second")
		if got := p.Get(lost, nil, t.TempDir()).Succeeds().Logs("Warning: .*current outputs").Logs(c.remedy).Version; got != second {
			t.Fatalf("without versioning, get answered %+v", got)
		}

		keep()
		tested := apply("tested")
		apply("untested")
		p.Store("staging-too", plainState) // Its name starts with ours.
		p.Runs()
		exact := p.Get(tested, Map{"strict_version": true, "output_statefile": true}, t.TempDir()).Succeeds()
		exact.Wrote("metadata", `"tested"`).Wrote("terraform.tfstate", `"tested"`).LogsTimes(0, "Warning")
		if exact.Version != tested || len(p.Runs()) > 0 {
			t.Fatalf("get answered %+v for %+v", exact.Version, tested)
		}

		// The same serial of another lineage is another state.
		tested.Lineage = lineage
		strict := p.Get(tested, Map{"strict_version": true, "output_statefile": true}, t.TempDir()).Fails("another lineage", "not among the", c.remedy)
		wroteOnlyTheName(t, strict)
	})
}

func wroteOnlyTheName(t *testing.T, get *harness.Result) {
	t.Helper()
	if files, _ := os.ReadDir(get.Dir); len(files) != 1 {
		t.Errorf("the failed get left %v", files)
	}
}

func TestTheSearchForAVersion(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.S3.KeepVersions()
	var versions []resource.Version
	for serial := range 20 {
		state, version := atSerial(strconv.Itoa(serial))
		p.Store("staging", state)
		versions = append(versions, version)
	}
	p.MustGet(versions[2]).Wrote("outputs/greeting", "at 2")

	p.Proxy.InterceptIf(harness.Matching("^LIST"), harness.S3Error(http.StatusForbidden))
	p.Get(versions[10], nil, t.TempDir()).Succeeds().Logs("HTTP 403 AccessDenied.*s3:ListBucketVersions").Wrote("outputs/greeting", "at 19")
	p.Proxy.Intercept(nil)

	// Concourse would cache the newer outputs, so trouble that may pass is tried again, and then fails the get.
	var requests atomic.Int32
	oldVersion := func(r *http.Request) bool { return r.URL.Query().Has("versionId") }
	p.Proxy.InterceptIf(func(r *http.Request) bool { return oldVersion(r) && requests.Add(1) == 3 }, harness.S3Error(http.StatusServiceUnavailable))
	p.MustGet(versions[10])
	p.Proxy.InterceptIf(oldVersion, harness.S3Error(http.StatusServiceUnavailable))
	p.Get(versions[10], nil, t.TempDir()).Fails("could not be read", "HTTP 503")
	p.Proxy.Intercept(nil)

	p.Store("staging", stateWith("", ""))
	p.MustGet(versions[19]).Logs("Warning: .*may have been destroyed since")

	state, damaged := atSerial("600")
	p.Store("staging", state[:len(state)-3])
	p.Store("staging", plainState)
	wroteOnlyTheName(t, p.Get(damaged, Map{"output_statefile": true}, t.TempDir()).Fails("cut short"))

	for range 600 {
		p.Store("staging", plainState)
	}
	_, neverStored := atSerial("999")
	p.Proxy.Requests()
	p.Get(neverStored, Map{"strict_version": true}, t.TempDir()).Fails("not among the newest 500")
	if requests := len(p.Proxy.Requests()); requests != 502 {
		t.Errorf("the latest state, the listing and 500 versions took %d requests", requests)
	}

	p.Source["direct_read"] = false
	p.Get(versions[10], Map{"strict_version": true}, t.TempDir()).Fails("direct_read is false")
}

func TestEachDestroyIsAVersionOfItsOwn(t *testing.T) {
	type place struct {
		name string
		use  func(*harness.Resource)
	}
	harness.Each(t, map[string]place{
		"workspace": {"staging", func(*harness.Resource) {}},
		"default":   {"default", func(*harness.Resource) {}},
		"storage":   {"staging", (*harness.Resource).UseStorage},
	}, func(t *testing.T, c place) {
		p := on(t, "s3", testenv.OpenTofu)
		c.use(p)
		p.Source["env_name"] = c.name
		destroy := func() resource.Version {
			version := p.MustPut(Map{"action": "destroy"}).Version
			p.MustGet(version).Logs("has been destroyed")
			return version
		}
		applied := p.MustPut(nil).Version
		first := destroy()
		if c.name != "default" {
			p.Get(applied, nil, t.TempDir()).Fails("does not exist", "destroyed since")
		}
		p.MustPut(nil)
		p.MustGet(first).Logs("has been destroyed")
		if second := destroy(); first.Destroyed == "" || second.Destroyed == first.Destroyed {
			t.Errorf("two destroys answered %+v and %+v", first, second)
		}
		if idle := destroy(); strings.Contains(idle.Destroyed, "/") {
			t.Errorf("a destroy that found nothing answered %+v", idle)
		}

		// These are the versions of destroys from before the field.
		p.MustGet(resource.Version{EnvName: c.name})
		p.Get(resource.Version{EnvName: c.name, LastModified: "2024-05-06T07:08:09Z"}, Map{"action": "destroy"}, t.TempDir()).Succeeds()
	})
}

func TestADamagedStateFileIsNeverDelivered(t *testing.T) {
	whole := string(richState)
	harness.Each(t, map[string]string{
		"cut short":     whole[:len(whole)-20],
		"damaged":       strings.Replace(whole, `"triggers":null`, "\"triggers\":\x00\x00", 1),
		"text after it": whole + whole[:30],
	}, func(t *testing.T, state string) {
		p := on(t, "s3", testenv.Terraform)
		p.Store("staging", []byte(state))
		for _, direct := range []bool{true, false} {
			p.Source["direct_read"] = direct
			wroteOnlyTheName(t, p.Get(seeded("staging"), Map{"output_statefile": true}, t.TempDir()).Fails("is damaged"))
		}
	})
}

// An engine that is told to stop can exit 0 with half a state.
func TestAPullThatIsCutShortIsNeverDelivered(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["direct_read"] = false
	p.Store("staging", richState)
	dir := t.TempDir()
	engine := "'" + testenv.Terraform.Path(t) + `' "$@"`
	harness.WriteProgram(t, filepath.Join(dir, "terraform"), `if [ "$2" = pull ]; then `+engine+` | head -c -40; else exec `+engine+`; fi`)
	p.Env["PATH"] = dir + ":/usr/bin:/bin"
	p.MustGet(seeded("staging"))
	wroteOnlyTheName(t, p.Get(seeded("staging"), Map{"output_statefile": true}, t.TempDir()).Fails("is damaged"))
}
