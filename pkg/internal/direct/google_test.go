package direct

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2/jws" //nolint:staticcheck // It is frozen, and enough to check what x/oauth2 signs.

	"terraform-resource/internal/testenv"
)

// fakeGoogle is storage and every source of tokens. Its journal says who read
// the state, and how they came by their token.
type fakeGoogle struct {
	url string
	key *rsa.PrivateKey
	journal
}

func startGoogle(t *testing.T) *fakeGoogle {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	f := &fakeGoogle{key: key}
	f.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		caller := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		grant := func(token string, seconds int) {
			f.add("grant " + token)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": %d}`, token, seconds)
		}
		switch path := r.URL.Path; {
		case path == "/token" && jws.Verify(r.FormValue("assertion"), &key.PublicKey) == nil:
			claims, _ := jws.Decode(r.FormValue("assertion"))
			grant(claims.Iss, 3600)
		case path == "/token" && r.FormValue("refresh_token") == "brief":
			grant("brief", 1)
		case path == "/token":
			grant(r.FormValue("refresh_token")+r.FormValue("subject_token"), 3600)
		case strings.HasSuffix(path, "/service-accounts/default/token") && r.Header.Get("Metadata-Flavor") == "Google":
			grant("instance", 3600)
		case strings.HasSuffix(path, ":generateAccessToken"):
			body, _ := io.ReadAll(r.Body)
			f.add(caller + " " + path + " " + string(body))
			fmt.Fprintf(w, `{"accessToken": "impersonated", "expireTime": %q}`, farFuture)
		case path == "/states/default.tfstate":
			const encryption = "X-Goog-Encryption-"
			f.add(strings.TrimSpace("read " + caller + " " + r.Header.Get("X-Goog-User-Project") +
				r.Header.Get(encryption+"Algorithm") + r.Header.Get(encryption+"Key") + r.Header.Get(encryption+"Key-Sha256")))
			fmt.Fprint(w, stateText)
		case strings.HasPrefix(path, "/storage/v1/"):
			fmt.Fprint(w, "{}")
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	return f
}

func (f *fakeGoogle) setup(t *testing.T, config keys, env vars) setup {
	return newSetup(t, "gcs", with(keys{"bucket": "states", "storage_custom_endpoint": f.url + "/storage/v1/"}, config),
		with(vars{"GCE_METADATA_HOST": hostOf(f.url)}, env))
}

func TestGoogleCredentials(t *testing.T) {
	f := startGoogle(t)
	standard := iamURL
	iamURL = f.url
	t.Cleanup(func() { iamURL = standard })
	user := func(name string) string {
		return string(marshal(t, keys{"type": "authorized_user", "client_id": "c", "client_secret": "canary", "refresh_token": name, "token_uri": f.url + "/token"}))
	}
	robot := string(marshal(t, keys{"type": "service_account", "client_email": "robot", "token_uri": f.url + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(f.key)}))}))
	subject := filepath.Join(newSetup(t, "", nil, nil).write(vars{"jwt": "federated"}).dir, "jwt")
	federated := string(marshal(t, keys{"type": "external_account", "audience": "a", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url": f.url + "/token", "credential_source": keys{"file": subject}}))
	wellKnown := vars{"~/.config/gcloud/application_default_credentials.json": user("gcloud")}
	both := []testenv.Engine{testenv.Terraform15, testenv.Terraform}

	for _, c := range []struct {
		name    string
		keys    keys
		env     vars
		files   vars
		engines []testenv.Engine
		want    []string
	}{
		{"a token in the environment beats credentials", keys{"credentials": robot}, vars{"GOOGLE_OAUTH_ACCESS_TOKEN": "env"}, nil, both, []string{"read env"}},
		{"service account", keys{"credentials": robot}, vars{"GOOGLE_BACKEND_CREDENTIALS": user("no")}, nil, both[:1], []string{"grant robot", "read robot"}},
		{"file in a variable", nil, vars{"GOOGLE_BACKEND_CREDENTIALS": "key.json", "GOOGLE_CREDENTIALS": user("no")}, vars{"key.json": robot}, both[:1],
			[]string{"grant robot", "read robot"}},
		{"default credentials by name", nil, vars{"GOOGLE_APPLICATION_CREDENTIALS": "key.json"}, with(wellKnown, vars{"key.json": robot}), both[:1],
			[]string{"grant robot", "read robot"}},
		{"gcloud's file", nil, nil, wellKnown, both[:1], []string{"grant gcloud", "read gcloud"}},
		{"quota project", keys{"credentials": `{"quota_project_id": "bill",` + user("me")[1:]}, nil, nil, both[:1], []string{"grant me", "read me bill"}},
		{"federation", nil, vars{"GOOGLE_CREDENTIALS": federated}, nil, nil, []string{"grant federated", "read federated"}},
		{"instance", nil, nil, nil, both, []string{"grant instance", "read instance"}},
		{"impersonation", keys{"access_token": "me", "impersonate_service_account": "a@b", "impersonate_service_account_delegates": []string{"z", "y"}}, nil, nil, nil,
			[]string{`me /v1/projects/-/serviceAccounts/a@b:generateAccessToken {"delegates":["projects/-/serviceAccounts/z","projects/-/serviceAccounts/y"],` +
				`"scope":["https://www.googleapis.com/auth/devstorage.read_only"]}`, "read impersonated"}},
		{"encryption key", keys{"access_token": "me", "encryption_key": "~/key"}, nil, vars{"~/key": customerKey + "\n"}, both[1:],
			[]string{"read me AES256" + customerKey + "n8GP9lSis2ZGunTGcz4SDTIoJDZQpLyninVlmh0voX0="}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f.take()
			reader := f.setup(t, c.keys, c.env).write(c.files).open()
			if seen := f.take(); len(seen) > 0 {
				t.Errorf("Open used the network: %q", seen)
			}
			wantState(t, reader, "default", 0, stateText)
			wantState(t, reader, "default", 5, stateText[:5])
			// The second read needs no new token.
			if diff := cmp.Diff(append(c.want, c.want[len(c.want)-1]), f.take()); diff != "" {
				t.Error(diff)
			}
			for _, engine := range c.engines {
				f.setup(t, c.keys, c.env).write(c.files).init(engine)
				if seen, want := f.take(), c.want[len(c.want)-1]; !slices.Contains(seen, want) {
					t.Errorf("%s did not send %q, but %.60q", engine, want, seen)
				}
			}
		})
	}

	f.take()
	reader := f.setup(t, keys{"credentials": user("brief")}, nil).open()
	wantState(t, reader, "default", 0, stateText)
	wantState(t, reader, "default", 0, stateText)
	if diff := cmp.Diff([]string{"grant brief", "read brief", "grant brief", "read brief"}, f.take()); diff != "" {
		t.Errorf("a token about to expire: %s", diff)
	}
}

func TestAnAbortDoesNotWaitForAToken(t *testing.T) {
	release := make(chan struct{})
	mute := serve(t, func(http.ResponseWriter, *http.Request) { <-release })
	user := marshal(t, keys{"type": "authorized_user", "refresh_token": "canary", "token_uri": mute})
	reader := startGoogle(t).setup(t, keys{"credentials": string(user)}, nil).open()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := reader.Read(ctx, "default", 0); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	close(release)
}

func TestGcloudsFileMayNotRunAProgram(t *testing.T) {
	f := startGoogle(t)
	file := marshal(t, keys{"type": "external_account", "audience": "a", "subject_token_type": "t", "token_url": f.url + "/token",
		"credential_source": keys{"executable": keys{"command": "/bin/false"}}})
	wantFailure(t, f.setup(t, nil, nil).write(vars{"~/.config/gcloud/application_default_credentials.json": string(file)}).open(), "this kind")
}
