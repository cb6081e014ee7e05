package backends

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

func tokenFor(life time.Duration) string { return testenv.OIDCToken(time.Now().Add(life)) }

func withToken(token string, params Map) Map {
	return harness.With(params, Map{"oidc": Map{"token": token}})
}

// federated returns a resource without stored keys, and the proxy in front of its token service.
func federated(t *testing.T, backendType string, engine testenv.Engine) (*harness.Resource, *harness.Proxy) {
	p := on(t, "s3", engine)
	p.Source["env_name"] = "staging"
	return p, p.UseOIDC(backendType)
}

func TestOIDCOnAWS(t *testing.T) {
	harness.EachEngine(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) { planAndRunWithOIDC(t, "s3", engine) })
}

func TestOIDCOnGoogle(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) { planAndRunWithOIDC(t, "gcs", engine) })
}

func TestOIDCOnAzure(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) { planAndRunWithOIDC(t, "azurerm", engine) })
}

func planAndRunWithOIDC(t *testing.T, backendType string, engine testenv.Engine) {
	p, _ := federated(t, backendType, engine)
	first := tokenFor(time.Hour)
	// The manifest keeps what a check prints, and a check has the step's credentials.
	const printToken = `echo "seen $(cat "$TMPDIR"/*/oidc-token)"`
	careless := []Map{{"name": "careless", "run": []string{"sh", "-c", printToken}}}
	planned := p.MustPut(withToken(first+"\n", Map{"plan_only": true, "plan_checks": careless}))
	planned.Logs(`The OIDC token lasts another (5\dm|1h0m)`).Logs("seen <redacted>")
	planned.LogsTimes(0, throughEngine+"|Warning: .*(oidc|token)")
	savedPlanHoldsNoSecret(t, p)

	testenv.ExpireOIDCToken(first, time.Now())
	second := tokenFor(time.Hour)
	applied := p.MustPut(withToken(second, Map{"plan_run": true}))
	p.Runs()
	p.Get(applied.Version, withToken(second, nil), t.TempDir()).Succeeds().Wrote("outputs/greeting", "hello")
	p.Ran()

	// The cloud refuses a token that it does not know, and the verdict says what a role must trust.
	unknown := strings.Replace(second, "signature", "other-signature", 1)
	refused := p.Get(applied.Version, withToken(unknown, nil), t.TempDir())
	refused.Fails(`must trust the token's issuer "https://ci.invalid", subject "main/infra" and audience "cloud"`)
	harness.Must(t, harness.SecretsIn(refused.TempDir, noFile))
}

func noFile(string) bool { return false }

// savedPlanHoldsNoSecret searches each member of the plan file's zip, the JSON plan and the manifest.
func savedPlanHoldsNoSecret(t *testing.T, p *harness.Resource) {
	t.Helper()
	stored, _ := p.Stored("staging-plan")
	planFile := planOutput(t, stored, "plan_content")
	if !bytes.HasPrefix(planFile, []byte("PK")) {
		t.Fatalf("the plan file is no zip")
	}
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "plan_content"), string(planFile))
	for _, name := range []string{"plan_content_json", "plan_manifest"} {
		harness.WriteFile(t, filepath.Join(dir, name), string(gunzip(t, planOutput(t, stored, name))))
	}
	harness.Must(t, harness.SecretsIn(dir, noFile))
}

// planOutput decodes the base64 in an output of a saved plan.
func planOutput(t *testing.T, stored []byte, name string) []byte {
	t.Helper()
	type state struct {
		Outputs map[string]struct{ Value string }
	}
	value := harness.DecodeJSON[state](t, string(stored)).Outputs[name].Value
	content, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(value, "1:plain:"))
	harness.Must(t, err)
	return content
}

func gunzip(t *testing.T, zipped []byte) []byte {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	harness.Must(t, err)
	content, err := io.ReadAll(reader)
	harness.Must(t, err)
	return content
}

func TestStepsWithoutAToken(t *testing.T) {
	t.Parallel()
	p, service := federated(t, "s3", testenv.Terraform)
	p.Store("staging", plainState)
	for _, known := range []resource.Version{
		{EnvName: "staging", Serial: "1", Lineage: "earlier"},
		{EnvName: "staging", PlanOnly: "true", PlanChecksum: "c0ffee"},
		{EnvName: "other", Destroyed: "earlier/1"},
	} {
		if got := p.Check(known).Succeeds().Logs("a check has no token").Versions; !slices.Equal(got, []resource.Version{known}) {
			t.Errorf("check answered %+v to %+v", got, known)
		}
	}
	for _, typed := range []resource.Version{{}, {EnvName: "staging"}, {EnvName: "staging", Serial: "9"}} {
		if got := p.Check(typed).Succeeds().Versions; len(got) > 0 {
			t.Errorf("check answered %+v to %+v", got, typed)
		}
	}
	p.Get(seeded("staging"), nil, t.TempDir()).Fails("this get has no `oidc.token`", "get_params")
	p.MustGet(resource.Version{EnvName: "staging", Destroyed: "earlier/1"})
	p.Put(nil).Fails("params.oidc.token is missing")
	p.Put(withToken(tokenFor(-time.Hour), nil)).Fails("`oidc.token` expired 1h0m", "Nothing was changed")
	if requests := slices.Concat(p.Proxy.Requests(), service.Requests()); len(requests) > 0 {
		t.Errorf("the steps made the requests %q", requests)
	}

	// A backend with keys of its own needs no token.
	harness.Merge(p.BackendConfig(), Map{"access_key": testenv.S3AccessKey, "secret_key": testenv.S3SecretKey, "token": testenv.AWSSessionToken})
	p.MustCheck(seeded("staging"))
	p.MustGet(seeded("staging"))
	p.MustPut(withToken(tokenFor(time.Hour), nil)).Logs("its own in backend_config.access_key, so `oidc` serves only the providers")
}

func TestOnlyThePlansNeedAToken(t *testing.T) {
	t.Parallel()
	p, _ := federated(t, "s3", testenv.Terraform)
	harness.Merge(p.Source, Map{
		"plan_backend_type": "s3", "plan_backend_config": p.BackendConfig(),
		"backend_type": "http", "backend_config": testenv.StartHTTPBackend(t).BackendConfig(), "workspace": "default",
	})
	put := p.MustPut(withToken(tokenFor(time.Hour), Map{"plan_only": true}))
	p.Get(put.Version, nil, t.TempDir()).Fails("the plan is read through `oidc`, and this get has no `oidc.token`")
}

func TestKeysForCheckAndOIDCForPuts(t *testing.T) {
	t.Parallel()
	p, _ := federated(t, "s3", testenv.Terraform)
	p.Store("staging", plainState)
	p.Source["env"] = Map{"AWS_ACCESS_KEY_ID": testenv.S3AccessKey, "AWS_SECRET_ACCESS_KEY": testenv.S3SecretKey, "AWS_SESSION_TOKEN": testenv.AWSSessionToken}
	p.MustCheck(seeded("staging"))

	token := tokenFor(time.Hour)
	p.Put(withToken(token, nil)).Fails("other credentials than `oidc`", "  AWS_ACCESS_KEY_ID\n")
	blanked := withToken(token, Map{"env": Map{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_SESSION_TOKEN": ""}})
	p.MustPut(blanked).LogsTimes(0, throughEngine)
}

// Each step has its token in another file, and that must neither break what a check keeps for the next, nor be kept.
func TestCheckWithATokenUnderSource(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p, _ := federated(t, "s3", engine)
		p.Store("staging", plainState)
		p.Env["TMPDIR"], p.Source["direct_read"] = harness.ShortTempDir(t), false
		first := tokenFor(time.Hour)
		p.Source["oidc"].(Map)["token"] = first
		p.MustCheck(seeded("staging")).Logs("`source` holds a short-lived token in oidc.token")
		p.Ran("init", "workspace list", "state pull")

		testenv.ExpireOIDCToken(first, time.Now())
		harness.Merge(p.Source, Map{
			"oidc": nil, "env": Map{"AWS_ROLE_ARN": testenv.AWSRole}, "env_files": Map{"AWS_WEB_IDENTITY_TOKEN_FILE": tokenFor(time.Hour)},
		})
		p.MustCheck(seeded("staging")).Logs("`source` holds a short-lived token in env_files.AWS_WEB_IDENTITY_TOKEN_FILE")
		p.Ran("workspace list", "state pull")

		left, _ := filepath.Glob(p.Env["TMPDIR"] + "/*/*")
		if len(left) != 1 || strings.Contains(harness.ReadFile(t, left[0]), "canary") {
			t.Errorf("check left %q", left)
		}
	})
}

func TestAPlanWhoseSessionHasExpired(t *testing.T) {
	const expired = `stored in the saved plan for "staging" have expired`
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"], p.BackendConfig()["token"] = "staging", "canary-first-session"
		p.MustPut(Map{"plan_only": true}).Logs("the saved plan will hold the short-lived token in backend_config.token")

		p.BackendConfig()["token"] = "canary-second-session"
		p.Proxy.InterceptIf(func(r *http.Request) bool { return r.Header.Get("X-Amz-Security-Token") == "canary-first-session" },
			func(w http.ResponseWriter, r *http.Request, _ http.Handler) { harness.RefuseAsExpired(w, r) })
		p.Put(Map{"plan_run": true}).Fails(expired, "backend_config.token", "Nothing was changed")

		// Google does not say why it refuses a token. The later put has moved to oidc, which the plan knows nothing of.
		p, _ = federated(t, "gcs", engine)
		p.Proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Set("Authorization", "Bearer "+testenv.GCPServiceAccountToken)
			next.ServeHTTP(w, r)
		})
		p.BackendConfig()["access_token"] = "canary-first-session"
		p.MustPut(withToken(tokenFor(time.Hour), Map{"plan_only": true})).Logs("short-lived token in backend_config.access_token")
		p.Proxy.Intercept(nil)
		delete(p.BackendConfig(), "access_token")
		p.Put(withToken(tokenFor(time.Hour), Map{"plan_run": true})).Fails(expired, "backend_config.access_token", "Nothing was changed")
	})
}

func TestAPlanWhoseTokenHasExpired(t *testing.T) {
	t.Parallel()
	p, _ := federated(t, "s3", testenv.OpenTofu)
	expiry := time.Now().Add(time.Hour).UTC()
	p.BackendConfig()["assume_role_with_web_identity"] = Map{"role_arn": testenv.AWSRole, "web_identity_token": testenv.OIDCToken(expiry)}
	p.Source["oidc"] = nil
	p.MustPut(Map{"plan_only": true}).Logs("the saved plan will hold the short-lived token in backend_config.assume_role_with_web_identity.web_identity_token")

	// In place of a wait, the manifest is given an earlier time.
	stored, _ := p.Stored("staging-plan")
	zipped := planOutput(t, stored, "plan_manifest")
	var edited bytes.Buffer
	zipper := gzip.NewWriter(&edited)
	_, err := zipper.Write(bytes.Replace(gunzip(t, zipped), []byte(expiry.Format(time.RFC3339)), []byte("2020-01-01T00:00:00Z"), 1))
	harness.Must(t, errors.Join(err, zipper.Close()))
	encode := base64.StdEncoding.EncodeToString
	p.Store("staging-plan", bytes.Replace(stored, []byte(encode(zipped)), []byte(encode(edited.Bytes())), 1))

	p.Put(Map{"plan_run": true}).Fails("stored in the saved plan .* have expired", "web_identity_token expired .* ago, at 2020")
}

func TestAKubeconfigInEnvFiles(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p, _ := onKubernetes(t, engine)
		settings := p.BackendConfig()
		authority := base64.StdEncoding.EncodeToString([]byte(settings["cluster_ca_certificate"].(string)))
		p.Source["env_files"] = Map{"KUBE_CONFIG_PATH": fmt.Sprintf(kubeconfig, settings["host"], authority, settings["token"])}
		harness.Merge(settings, Map{"host": nil, "cluster_ca_certificate": nil, "token": nil, "config_path": nil})

		// The plan must not remember where its own put had the file.
		p.MustPut(Map{"plan_only": true})
		applied := p.MustPut(Map{"plan_run": true})
		p.MustCheck(applied.Version)
		p.MustGet(applied.Version).Wrote("outputs/greeting", "hello")
	})
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: ci
contexts:
- name: ci
  context: {cluster: ci, user: ci}
clusters:
- name: ci
  cluster:
    server: %s
    certificate-authority-data: %s
users:
- name: ci
  user:
    token: %s
`

func TestOIDCWithTheModulesOwnBackend(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.UseOIDC("s3")
		moveIntoModule(p)
		const lacks = "which `source` lacks"
		token := withToken(tokenFor(time.Hour), nil)
		put := p.MustPut(token)
		put.LogsTimes(0, lacks)
		p.Get(put.Version, token, t.TempDir()).Succeeds().Wrote("outputs/greeting", "hello")
		p.Get(put.Version, nil, t.TempDir()).Fails("this get has no `oidc.token`")
		if got := p.Check(put.Version).Succeeds().Logs("a check has no token").Versions; !slices.Equal(got, []resource.Version{put.Version}) {
			t.Errorf("check answered %+v to %+v", got, put.Version)
		}

		delete(p.Source, "oidc")
		p.MustPut(Map{
			"oidc":      Map{"token": tokenFor(time.Hour), "aws_role_arn": testenv.AWSRole},
			"env_files": Map{"AWS_CONFIG_FILE": "[default]", "KUBECONFIG": "canary-for-a-provider"},
		}).Logs("this put had `env_files.AWS_CONFIG_FILE`, the role in `oidc`, " + lacks)
	})
}
