package faults

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// federate replaces the stored keys with oidc, and returns the params of a put whose token lasts until expiry.
func (w *world) federate(expiry time.Time) (params Map, service *harness.Proxy) {
	service = w.UseOIDC("s3")
	w.BackendConfig()["max_retries"] = 1
	return Map{"oidc": Map{"token": testenv.OIDCToken(expiry)}}, service
}

func TestCredentialFilesAreGoneAfterAFailureOrAnAbort(t *testing.T) {
	t.Parallel()
	// A provisioner has the environment that providers have.
	const noteFiles = `ls "$AWS_WEB_IDENTITY_TOKEN_FILE" "$KUBECONFIG" > $FLAGS/files && `
	w := newWorld(t, testenv.Terraform)
	params, _ := w.federate(time.Now().Add(time.Hour))
	params["env_files"] = Map{"KUBECONFIG": "token: canary-kube-token"}
	filesAreGone := func() {
		t.Helper()
		files := strings.Fields(harness.ReadFile(t, w.flags, "files"))
		if len(files) != 2 {
			t.Fatalf("the provisioner saw the files %q", files)
		}
		for _, file := range files {
			if _, err := os.Stat(file); err == nil {
				t.Errorf("%s remains", file)
			}
		}
	}

	w.Put(harness.With(params, afterwards(noteFiles+"exit 3"))).Fails("failed during apply").LogsTimes(0, "oidc")
	filesAreGone()

	run := w.StartPut(harness.With(params, afterwards(noteFiles+waitForGo)))
	run.WaitFor(isHolding)
	w.has(w.abort(run, containerd), "a", "b")
	filesAreGone()
}

func TestATokenThatExpiresDuringTheApply(t *testing.T) {
	each(t, "tofu", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.impatient()
		harness.Binaries(t) // the token has no time to spare for building them
		expiry := time.Now().Add(8 * time.Second)
		params, service := w.federate(expiry)
		// However slowly the put gets to its apply, the token service accepts the token until then.
		testenv.ExpireOIDCToken(params["oidc"].(Map)["token"].(string), time.Now().Add(time.Hour))
		run := w.startHolding(params)

		time.Sleep(time.Until(expiry))
		refuse := func(reply http.ResponseWriter, r *http.Request, _ http.Handler) { harness.RefuseAsExpired(reply, r) }
		service.Intercept(refuse)
		w.Proxy.Intercept(refuse)
		w.raise("go")
		result := run.Wait().Fails("^Error: the new state of .* could not be saved.*; `oidc.token` expired during this step")
		result.Logs("`expires_in`").Wrote("repo/errored.tfstate", `"thing"`)
	})
}
