// Package test drives the three binaries from end to end, with real engines,
// providers and servers. Package harness describes the commands of the scripts.
package test

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestCore(t *testing.T)          { harness.Scripts(t, "scripts/core", nil) }
func TestLegacy(t *testing.T)        { harness.Scripts(t, "scripts/legacy", nil) }
func TestCompatibility(t *testing.T) { harness.Scripts(t, "scripts/compat", nil) }
func TestDiagnosis(t *testing.T)     { harness.Scripts(t, "scripts/diagnosis", nil) }
func TestSafety(t *testing.T)        { harness.Scripts(t, "scripts/safety", nil) }

func TestStorage(t *testing.T) {
	harness.Scripts(t, "scripts/storage", map[string]harness.Command{"fill": fill, "headers": headers})
}

func TestEngines(t *testing.T) {
	harness.Scripts(t, "scripts/engines", map[string]harness.Command{"releases": releases, "mirror": mirror})
}

// fill PREFIX N stores N objects.
func fill(s *harness.Script, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	s.TestScript.Check(err)
	for i := range n {
		s.S3.Put(args[0]+strconv.Itoa(i), []byte("x"))
	}
}

// headers prints the headers that the S3 server has seen since the last time.
func headers(s *harness.Script, _ bool, _ []string) {
	if report, ok := s.Values["headers"].(func() string); ok {
		fmt.Fprint(s.Stdout(), report())
	}
	var mu sync.Mutex
	var seen strings.Builder
	s.Proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		for name := range r.Header {
			fmt.Fprintf(&seen, "%s %s: %s\n", r.Method, name, r.Header.Get(name))
		}
		mu.Unlock()
		next.ServeHTTP(w, r)
	})
	s.Values["headers"] = func() string {
		mu.Lock()
		defer mu.Unlock()
		return seen.String()
	}
}

// releases MODE makes a release server the engine_mirror, and sets how it behaves.
func releases(s *harness.Script, _ bool, args []string) {
	server, started := s.Values["releases"].(*testenv.Releases)
	if !started {
		server = testenv.StartReleases(s)
		s.Values["releases"], s.Source["engine_mirror"] = server, server.URL
		maps.Copy(s.Env, server.Env())
	}
	server.SetMode(map[string]testenv.ReleaseMode{
		"good": testenv.ReleasesGood, "tampered": testenv.ReleasesTampered, "missing": testenv.ReleasesMissing,
	}[args[0]])
}

// mirror N starts a network mirror at $MIRROR, whose first N answers are 503.
func mirror(s *harness.Script, _ bool, args []string) {
	failures, err := strconv.Atoi(args[0])
	s.TestScript.Check(err)
	server := testenv.StartNetworkMirror(s, testenv.RealPackage(s, "null", "3.2.4"))
	server.FailNext(failures, http.StatusServiceUnavailable, ".zip")
	maps.Copy(s.Env, server.Env)
	s.Setenv("MIRROR", server.MirrorURL)
}
