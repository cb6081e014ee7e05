package test

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// fill PREFIX N stores N objects.
func fill(s *harness.Script, _ bool, args []string) {
	for i := range s.Int(args[1]) {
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
	server := testenv.StartNetworkMirror(s, testenv.RealPackage(s, "null", "3.2.4"))
	server.FailNext(s.Int(args[0]), http.StatusServiceUnavailable, ".zip")
	maps.Copy(s.Env, server.Env)
	s.Setenv("MIRROR", server.MirrorURL)
}
