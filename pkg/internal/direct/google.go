package direct

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// googleSession is how the gcs backend reaches Google, and as whom. It stands
// in for google.FindDefaultCredentials, which reads the process's environment.
type googleSession struct {
	*transport
	metadata *transport
	// metadataHost and iamURL are where tokens come from, if they are needed.
	metadataHost, iamURL string
	quotaProject         string
	newToken             func(context.Context) (*oauth2.Token, error)

	tokenMu sync.Mutex
	token   *oauth2.Token
}

func newGoogleSession(s *settings) *googleSession {
	g := &googleSession{
		transport:    newTransport(s),
		metadata:     newTransport(s),
		metadataHost: cmp.Or(s.env["GCE_METADATA_HOST"], "169.254.169.254"),
		iamURL:       "https://iamcredentials.googleapis.com",
	}
	g.metadata.proxy, g.metadata.patience = httpproxy.Config{}, metadataPatience

	accessToken := s.text("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN")
	credentials := cmp.Or(s.text("credentials"), s.firstEnv("GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"))
	switch {
	case accessToken != "":
		g.newToken = func(context.Context) (*oauth2.Token, error) { return &oauth2.Token{AccessToken: accessToken}, nil }
	case credentials != "":
		g.useJSON(s, fileOrText(s, "credentials", credentials))
	default:
		g.useDefaults(s)
	}

	account := s.text("impersonate_service_account", "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")
	delegates := s.list("impersonate_service_account_delegates")
	g.quotaProject = cmp.Or(s.env["GOOGLE_CLOUD_QUOTA_PROJECT"], g.quotaProject)
	if account != "" {
		g.impersonate(account, delegates)
		// The project in the caller's file does not carry over to the account.
		g.quotaProject = s.env["GOOGLE_CLOUD_QUOTA_PROJECT"]
	}
	return g
}

// useDefaults follows Application Default Credentials.
func (g *googleSession) useDefaults(s *settings) {
	named := s.path(s.env["GOOGLE_APPLICATION_CREDENTIALS"])
	if named == "" {
		s.refuseEnv("CLOUDSDK_CONFIG")
	}
	text, err := os.ReadFile(cmp.Or(named, s.homePath("~/.config/gcloud/application_default_credentials.json")))
	switch {
	case err == nil:
		g.useJSON(s, text)
	case named == "" && errors.Is(err, fs.ErrNotExist):
		g.newToken = g.instanceToken
	default:
		s.decline("the file of Google's default credentials cannot be read")
	}
}

// googleFile is what must be known of a credentials file before it is used.
type googleFile struct {
	Type           string
	UniverseDomain string      `json:"universe_domain"`
	QuotaProject   string      `json:"quota_project_id"`
	Caller         *googleFile `json:"source_credentials"`
	Subject        struct {
		File, URL     string
		EnvironmentID string `json:"environment_id"`
		Executable    json.RawMessage
	} `json:"credential_source"`
}

// selfContained reports whether the library can use the file without this
// process's environment or working directory.
func (f *googleFile) selfContained() bool {
	if f == nil || f.UniverseDomain != "" && f.UniverseDomain != "googleapis.com" {
		return false
	}
	switch subject := f.Subject; f.Type {
	case "service_account", "authorized_user":
		return true
	case "impersonated_service_account":
		return f.Caller.selfContained()
	case "external_account":
		return subject.EnvironmentID == "" && subject.Executable == nil &&
			(filepath.IsAbs(subject.File) || subject.File == "" && subject.URL != "")
	}
	return false
}

func (g *googleSession) useJSON(s *settings, text []byte) {
	var file googleFile
	if json.Unmarshal(text, &file) != nil {
		s.decline("the Google credentials are neither JSON nor a file of it")
	} else if !file.selfContained() {
		s.decline("this kind of Google credentials is left to the engine")
	}
	g.quotaProject = file.QuotaProject
	g.newToken = func(ctx context.Context) (*oauth2.Token, error) {
		client := g.client()
		client.Transport = boundTransport{ctx, g.transport}
		credentials, err := google.CredentialsFromJSONWithType(context.WithValue(ctx, oauth2.HTTPClient, client),
			text, google.CredentialsType(file.Type), "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, err
		}
		return credentials.TokenSource.Token()
	}
}

// boundTransport cancels the requests that x/oauth2 makes without a context.
type boundTransport struct {
	ctx   context.Context
	inner http.RoundTripper
}

func (b boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return b.inner.RoundTrip(request.WithContext(b.ctx))
}

func (g *googleSession) instanceToken(ctx context.Context) (*oauth2.Token, error) {
	address := "http://" + g.metadataHost + "/computeMetadata/v1/instance/service-accounts/default/token"
	body, err := download(ctx, g.metadata.client(), address, http.Header{"Metadata-Flavor": {"Google"}}, 0)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var token oauth2.Token
	err = json.NewDecoder(io.LimitReader(body, maxReply)).Decode(&token)
	token.Expiry = time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)
	return &token, err
}

// impersonate exchanges each token for one of the service account.
func (g *googleSession) impersonate(account string, delegates []string) {
	const accounts = "projects/-/serviceAccounts/"
	for i := range delegates {
		delegates[i] = accounts + delegates[i]
	}
	payload, _ := json.Marshal(struct {
		Delegates []string `json:"delegates,omitempty"`
		Scope     []string `json:"scope"`
	}{delegates, []string{"https://www.googleapis.com/auth/devstorage.read_only"}})

	callerToken, callerProject := g.newToken, g.quotaProject
	g.newToken = func(ctx context.Context) (*oauth2.Token, error) {
		caller, err := callerToken(ctx)
		if err != nil {
			return nil, err
		}
		address := g.iamURL + "/v1/" + accounts + url.PathEscape(account) + ":generateAccessToken"
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(payload))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		setGoogleCaller(request.Header, caller, callerProject)
		response, err := g.client().Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, status(response.StatusCode)
		}
		var reply struct {
			AccessToken string
			ExpireTime  time.Time
		}
		err = json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&reply)
		return &oauth2.Token{AccessToken: reply.AccessToken, Expiry: reply.ExpireTime}, err
	}
}

// authorize adds the caller to header, with a new token if the last has expired.
func (g *googleSession) authorize(ctx context.Context, header http.Header) error {
	g.tokenMu.Lock()
	defer g.tokenMu.Unlock()
	if !g.token.Valid() {
		ctx, cancel := context.WithTimeout(ctx, 3*patience)
		defer cancel()
		token, err := g.newToken(ctx)
		if err != nil {
			return err
		}
		if token.AccessToken == "" {
			return reason("the answer holds no token")
		}
		g.token = token
	}
	setGoogleCaller(header, g.token, g.quotaProject)
	return nil
}

func setGoogleCaller(header http.Header, token *oauth2.Token, quotaProject string) {
	header.Set("Authorization", "Bearer "+token.AccessToken)
	if quotaProject != "" {
		header.Set("X-Goog-User-Project", quotaProject)
	}
}

func (g *googleSession) close() {
	g.transport.close()
	g.metadata.close()
}
