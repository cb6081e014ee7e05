package resource_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// cancelled is ended for a step whose error must say that its context was cancelled.
func (c caller) cancelled(step *call, err error) string {
	c.t.Helper()
	log := c.ended(step, err)
	if !errors.Is(err, context.Canceled) {
		c.t.Fatalf("the error is not context.Canceled: %v", err)
	}
	return log
}

// cancelAtFirstRequest returns a context that ends when the backend is first asked. The answer
// comes a second late: by then a direct read has hung up, and an engine has been interrupted.
func (c caller) cancelAtFirstRequest() context.Context {
	ctx, cancel := context.WithCancel(c.t.Context())
	c.t.Cleanup(cancel)
	c.Proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		cancel()
		c.Proxy.Intercept(nil)
		select {
		case <-r.Context().Done():
		case <-time.After(time.Second):
			next.ServeHTTP(w, r)
		}
	})
	return ctx
}

func TestCancelledSteps(t *testing.T) {
	steps := map[string]func(context.Context, caller, io.Writer) error{
		"Check": func(ctx context.Context, c caller, log io.Writer) error {
			_, err := resource.Check(ctx, c.request(nil, resource.Version{}), log)
			return err
		},
		"Get": func(ctx context.Context, c caller, log io.Writer) error {
			_, err := resource.Get(ctx, c.request(nil, resource.Version{EnvName: "staging", Serial: "1"}), c.t.TempDir(), log)
			return err
		},
		"Put": func(ctx context.Context, c caller, log io.Writer) error {
			_, err := resource.Put(ctx, c.request(nil, resource.Version{}), c.BuildDir(), log)
			return err
		},
	}
	moments := map[string]func(caller) context.Context{
		"before the call": func(c caller) context.Context {
			ctx, cancel := context.WithCancel(c.t.Context())
			cancel()
			return ctx
		},
		"during a direct read": caller.cancelAtFirstRequest,
		"while the engine reads": func(c caller) context.Context {
			c.Source["direct_read"] = false
			return c.cancelAtFirstRequest()
		},
	}
	for name, run := range steps {
		for moment, cancelling := range moments {
			t.Run(name+"/"+moment, func(t *testing.T) {
				c := newCaller(t, testenv.Terraform)
				step := newCall()
				c.cancelled(step, run(cancelling(c), c, step))
			})
		}
	}
}

// The provisioner prints a secret, which the engine's error about the interrupt then quotes.
func TestPutCancelledDuringApply(t *testing.T) {
	c := newCaller(t, testenv.Terraform)
	started := filepath.Join(t.TempDir(), "started")
	request := c.request(harness.Map{"vars": harness.Map{"command": "echo $PLANTED_API_TOKEN; touch " + started + "; exec sleep 60"}}, resource.Version{})
	step, buildDir := newCall(), c.BuildDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := resource.Put(ctx, request, buildDir, step)
		ended <- err
	}()
	harness.Await(t, "the provisioner", func() bool {
		_, err := os.Stat(started)
		return err == nil || len(ended) > 0
	})
	cancel()

	harness.Contains(t, c.cancelled(step, <-ended), "<redacted>")
	c.leftNoSecret(buildDir)
	c.HoldsObjects(harness.S3Key("staging")) // the state, and no lock
}
