package faults

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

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

// TestEachRequestFails fails each backend request of a put in turn, in each way.
// The sample has one write and one other request of each scenario.
func TestEachRequestFails(t *testing.T) {
	t.Parallel()
	kinds := slices.Sorted(maps.Keys(faults))
	names := slices.Sorted(maps.Keys(scenarios))
	if !*all { // these make nearly the same requests as others
		names = slices.DeleteFunc(names, func(name string) bool { return name == "named plan_run" || name == "require_plan" || name == "discard" })
	}
	for i, name := range names {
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
				sweep(t, newWorld(t, engine), scenarios[name], kinds)
			})
		}
	}
}

type injection struct {
	n             int
	kind, request string
}

func sweep(parent *testing.T, w *world, s scenario, kinds []string) {
	w.Source["lock_timeout"] = "20s"
	s.setUp(w)
	restore := w.checkpoint()
	w.Proxy.Requests()
	w.MustPut(s.params)
	var cases []injection
	for i, request := range w.Proxy.Requests() {
		for _, kind := range kinds {
			if kind != "lost" || writes(request) { // a read whose reply is lost is a cut
				cases = append(cases, injection{i + 1, kind, request})
			}
		}
	}
	if !*all {
		random(parent).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
		read := cases[slices.IndexFunc(cases, func(c injection) bool { return !writes(c.request) })]
		write := cases[slices.IndexFunc(cases, func(c injection) bool { return writes(c.request) })]
		cases = []injection{write, read}
	}

	var failures, unlocks int
	for _, c := range cases {
		parent.Run(fmt.Sprintf("%s-%d-%s", c.kind, c.n, strings.Fields(c.request)[0]), func(t *testing.T) {
			w.T = t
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
	first := w.Put(s.params)
	w.heal()
	if failed() != c.request {
		w.T.Fatalf("meant to fail %q, but failed %q", c.request, failed())
	}
	log := c.request + "\n" + first.Log
	w.consistent(log)
	if unlockStep.MatchString(first.Log) {
		w.unlock(first).Succeeds()
	}
	w.unlocked(log)
	applies := s.params["plan_only"] == nil && s.params["action"] != "discard"
	if strings.Contains(first.Verdict(), "Nothing was changed") && applies && len(w.existing()) == len(s.want) {
		w.T.Fatalf("it denies its changes:\n%s", log)
	}

	second := w.Put(s.params)
	if !second.OK && s.params["plan_run"] != nil && len(w.existing()) == len(s.want) { // a plan runs only once
		second.Fails("no saved plan|has changed since the plan")
		second = w.Put(nil)
	}
	second.Log = log + "\nThe second put:\n" + second.Log
	w.has(second.Succeeds(), s.want...)
	s.verify(w, second)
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
			harness.Must(w.T, os.Remove(filepath.Join(w.cloud, thing)))
		}
		for _, thing := range existing {
			harness.WriteFile(w.T, filepath.Join(w.cloud, thing), "")
		}
	}
}
