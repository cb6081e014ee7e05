package faults

import (
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// trickling sends white space for as long as the client listens.
func trickling(reply http.ResponseWriter, r *http.Request, _ http.Handler) {
	for r.Context().Err() == nil {
		_, _ = io.WriteString(reply, " ")
		_ = http.NewResponseController(reply).Flush()
		time.Sleep(100 * time.Millisecond)
	}
}

func TestCheckGivesUp(t *testing.T) {
	type hang struct {
		setUp string
		cause func(*world)
		// key is what the verdict must say to look at.
		key string
	}
	directly := func(w *world) { w.Proxy.Intercept(trickling) }
	throughEngine := func(w *world) {
		w.Source["direct_read"] = false
		w.Proxy.Intercept(silent)
	}
	each(t, "direct terraform tofu storage", map[string]hang{
		"direct":            {"terraform", directly, "`backend_config`"},
		"0.13":              {"0.13", throughEngine, "`backend_config`"},
		"terraform":         {"terraform", throughEngine, "`backend_config`"},
		"tofu":              {"tofu", throughEngine, "`backend_config`"},
		"storage":           {"storage", func(w *world) { w.Proxy.Intercept(silent) }, "`storage`"},
		"storage-trickling": {"storage", directly, "`storage`"},
		"pg": {"tofu", func(w *world) {
			// The kernel completes each connection, and nobody ever reads from it.
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			harness.Must(w.T, err)
			w.T.Cleanup(func() { _ = listener.Close() })
			w.Source["backend_type"] = "pg"
			w.Source["backend_config"] = Map{"conn_str": "postgres://terraform:canary-pg@" + listener.Addr().String() + "/postgres?sslmode=disable"}
		}, "`backend_config`"},
	}, func(t *testing.T, h hang) {
		w := setUps[h.setUp](t)
		w.Source["env"] = Map{"TF_RESOURCE_CHECK_TIMEOUT": "6s"}
		h.cause(w)
		result := w.wait(w.StartCheck(resource.Version{})).Fails(`^Error: the check timed out after 6\.0s`, h.key)
		result.LogsTimes(0, "aborted")
	})
}
