package faults

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func cut(w http.ResponseWriter) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		connection.Close()
	}
}

var faults = map[string]harness.Interceptor{
	"refused": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		harness.S3Error(w, r, http.StatusForbidden)
	},
	"500": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		harness.S3Error(w, r, http.StatusInternalServerError)
	},
	"cut": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		cut(w)
	},
	"lost": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		cut(w)
	},
}

func writes(request string) bool {
	return strings.HasPrefix(request, "PUT") || strings.HasPrefix(request, "DELETE")
}

// failNth fails one request, and each of the SDK's retries of it. It returns what it failed.
func (w *world) failNth(n int, fault harness.Interceptor) func() string {
	var mu sync.Mutex
	var seen int
	var failed, invocation string
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		// Go's HTTP client quietly repeats a request that dies on a reused connection.
		reply.Header().Set("Connection", "close")
		id := r.Header.Get("Amz-Sdk-Invocation-Id")
		mu.Lock()
		if seen++; seen == n {
			failed, invocation = harness.Describe(r), id
		}
		hit := seen == n || id != "" && id == invocation
		mu.Unlock()
		if hit {
			fault(reply, r, next)
		} else {
			next.ServeHTTP(reply, r)
		}
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return failed
	}
}

type scenario struct {
	setUp  func(*world)
	params Map
	// want are the things that exist in the end.
	want []string
	// verify looks at what else the put must have done.
	verify func(*world, *harness.Result) bool
}

var (
	planOnly = Map{"plan_only": true}
	planRun  = Map{"plan_run": true}
	destroy  = Map{"action": "destroy"}
)

func withPlan(w *world) {
	w.succeed(things("a"))
	w.succeed(planOnly)
}

func (w *world) planKey() string { return "env:/" + w.name + "-plan/terraform.tfstate" }

func onlyState(w *world, _ *harness.Result) bool { return slices.Equal(w.S3.Keys(), []string{w.key()}) }

var scenarios = map[string]scenario{
	"apply": {func(*world) {}, nil, []string{"a", "b"}, onlyState},
	"migration": {(*world).withLegacyState, nil, []string{"a", "b"}, func(w *world, _ *harness.Result) bool {
		return strings.Contains(w.objects()[w.key()], "/hashicorp/null")
	}},
	"move": {(*world).withOldState, nil, []string{"a", "b"}, func(w *world, _ *harness.Result) bool {
		return slices.Equal(w.S3.Keys(), []string{w.key(), "old/" + w.name + ".tfstate.migrated"})
	}},
	"plan_only": {func(w *world) { w.succeed(things("a")) }, planOnly, []string{"a"}, func(w *world, r *harness.Result) bool {
		get := w.succeeded(w.Get(r.Version, nil, w.t.TempDir()))
		return strings.Contains(w.read(filepath.Join(get.Dir, "plan.txt")), `thing["b"] will be created`)
	}},
	"plan_run": {withPlan, planRun, []string{"a", "b"}, onlyState},
	"destroy":  {withPlan, destroy, nil, func(w *world, _ *harness.Result) bool { return len(w.S3.Keys()) == 0 }},
	"storage": {func(w *world) { w.useStorage(); w.succeed(things("a")) }, nil, []string{"a", "b"}, func(w *world, _ *harness.Result) bool {
		return slices.Equal(w.S3.Keys(), []string{"old/" + w.name + ".tfstate"})
	}},
}

// TestEachRequestFails fails each backend request of a put in turn, in each way.
// The sample has one write and one other request of each scenario.
func TestEachRequestFails(t *testing.T) {
	t.Parallel()
	kinds := slices.Sorted(maps.Keys(faults))
	for i, name := range slices.Sorted(maps.Keys(scenarios)) {
		shares := map[string][]string{"sample": kinds}
		if *all {
			shares = map[string][]string{}
			for _, kind := range kinds {
				shares[kind] = []string{kind}
			}
		}
		engine := harness.Engines[*sweepEngine]
		if !*all && i%2 == 1 {
			engine = testenv.OpenTofu
		}
		for share, kinds := range shares {
			t.Run(name+"/"+share, func(t *testing.T) {
				t.Parallel()
				sweep(newWorld(t, engine), scenarios[name], kinds)
			})
		}
	}
}

type injection struct {
	n             int
	kind, request string
}

func sweep(w *world, s scenario, kinds []string) {
	w.Source["lock_timeout"] = "20s"
	s.setUp(w)
	restore := w.checkpoint()
	w.Proxy.Requests()
	w.succeed(s.params)
	var cases []injection
	for i, request := range w.Proxy.Requests() {
		for _, kind := range kinds {
			if kind != "lost" || writes(request) { // a read whose reply is lost is a cut
				cases = append(cases, injection{i + 1, kind, request})
			}
		}
	}
	if !*all {
		random(w.t).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
		read := cases[slices.IndexFunc(cases, func(c injection) bool { return !writes(c.request) })]
		write := cases[slices.IndexFunc(cases, func(c injection) bool { return writes(c.request) })]
		cases = []injection{write, read}
	}

	var failures, unlocks int
	parent := w.t
	for _, c := range cases {
		parent.Run(fmt.Sprintf("%s-%d-%s", c.kind, c.n, strings.Fields(c.request)[0]), func(t *testing.T) {
			w.t = t
			restore()
			first := w.converge(s, c)
			if !first.OK {
				failures++
			}
			if unlockStep.MatchString(first.Log) {
				unlocks++
			}
		})
	}
	parent.Logf("figures: %d faults, %d failed the first put, %d needed an unlock", len(cases), failures, unlocks)
}

// converge runs a put with one fault and another with none, and returns the first.
func (w *world) converge(s scenario, c injection) *harness.Result {
	failed := w.failNth(c.n, faults[c.kind])
	first := w.Put(w.inputs, s.params)
	w.Proxy.Intercept(nil)
	defer os.RemoveAll(first.Dir)
	if failed() != c.request {
		w.t.Fatalf("meant to fail %q, but failed %q", c.request, failed())
	}
	log := c.request + "\n" + first.Log
	w.consistent(log)
	if unlockStep.MatchString(first.Log) {
		w.succeeded(w.unlock(first))
	}
	if w.locked() {
		w.t.Fatalf("a lock remains:\n%s", log)
	}
	if strings.Contains(first.Verdict(), "Nothing was changed") && s.params["plan_only"] == nil && len(w.existing()) == len(s.want) {
		w.t.Fatalf("it denies its changes:\n%s", log)
	}

	second := w.Put(w.inputs, s.params)
	if !second.OK && s.params["plan_run"] != nil && len(w.existing()) == len(s.want) { // a plan runs only once
		w.failed(second, "no saved plan|has changed since the plan")
		second = w.Put(w.inputs, nil)
	}
	defer os.RemoveAll(second.Dir)
	second.Log = log + "\nThe second put:\n" + second.Log
	w.has(w.succeeded(second), s.want...)
	if !s.verify(w, second) {
		w.t.Fatalf("the bucket holds %v:\n%s", w.S3.Keys(), second.Log)
	}
	return first
}

// checkpoint returns a function that puts the bucket and the cloud back as they are now.
func (w *world) checkpoint() func() {
	objects, existing := w.objects(), w.existing()
	return func() {
		for _, key := range w.S3.Keys() {
			w.S3.Delete(key)
		}
		for key, body := range objects {
			w.S3.Put(key, []byte(body))
		}
		for _, thing := range w.existing() {
			w.must(os.Remove(filepath.Join(w.cloud, thing)))
		}
		for _, thing := range existing {
			w.must(os.WriteFile(filepath.Join(w.cloud, thing), nil, 0o600))
		}
	}
}
