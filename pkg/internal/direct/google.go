package direct

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	cloudScope = "https://www.googleapis.com/auth/cloud-platform"
	// tokenTimeout bounds all the requests that lead to one token.
	tokenTimeout = 30 * time.Second
)

// iamURL is a variable so that tests can stand in for the service.
var iamURL = "https://iamcredentials.googleapis.com"

// googleCaller is whom requests are made as, and which project pays for them.
type googleCaller struct {
	tokens       oauth2.TokenSource
	quotaProject string
}

// findCaller may use the network, so it is put off until the first read.
type findCaller func() (googleCaller, error)

func openGoogleCaller(s *settings, client *http.Client) findCaller {
	find := baseCaller(context.WithValue(context.Background(), oauth2.HTTPClient, client), s)
	account := s.text("impersonate_service_account", "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")
	delegates := s.list("impersonate_service_account_delegates")
	quotaProject := s.env.Get("GOOGLE_CLOUD_QUOTA_PROJECT")
	return sync.OnceValues(func() (googleCaller, error) {
		caller, err := find()
		caller.quotaProject = cmp.Or(quotaProject, caller.quotaProject)
		if account == "" {
			return caller, err
		}
		// The project in the caller's file does not carry over to the account.
		return googleCaller{oauth2.ReuseTokenSource(nil, impersonation{client, caller, account, delegates}), quotaProject}, err
	})
}

// baseCaller follows the engines' order. ctx carries the client for token requests.
func baseCaller(ctx context.Context, s *settings) findCaller {
	accessToken := s.text("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN")
	credentials := cmp.Or(s.text("credentials"), s.firstEnv("GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"))
	defaultFile := s.env.Get("GOOGLE_APPLICATION_CREDENTIALS")
	switch {
	case accessToken != "":
		tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: accessToken})
		return func() (googleCaller, error) { return googleCaller{tokens: tokens}, nil }
	case credentials != "":
		return callerInJSON(ctx, s, fileOrText(s, "credentials", credentials))
	case defaultFile != "":
		// The library would seek a relative path in our working directory, not in the module.
		text, err := os.ReadFile(s.path(defaultFile))
		if err != nil {
			s.decline("the file in GOOGLE_APPLICATION_CREDENTIALS cannot be read")
		}
		return callerInJSON(ctx, s, text)
	}
	s.refuseEnv("CLOUDSDK_CONFIG")
	s.requireSameInProcess("HOME")
	return func() (googleCaller, error) {
		found, err := google.FindDefaultCredentials(ctx, cloudScope)
		if err != nil {
			return googleCaller{}, reason("Google's default credentials were not found")
		}
		if found.JSON == nil { // They come from the metadata server.
			return googleCaller{tokens: found.TokenSource}, nil
		}
		file, err := parseGoogleFile(found.JSON)
		return googleCaller{found.TokenSource, file.QuotaProject}, err
	}
}

func callerInJSON(ctx context.Context, s *settings, text []byte) findCaller {
	file, err := parseGoogleFile(text)
	if err != nil {
		s.decline("%v", err)
	}
	return func() (googleCaller, error) {
		parsed, err := google.CredentialsFromJSONWithType(ctx, text, file.Type, cloudScope)
		if err != nil {
			return googleCaller{}, err
		}
		return googleCaller{parsed.TokenSource, file.QuotaProject}, nil
	}
}

// googleFile is what must be known of a credentials file before it is used.
type googleFile struct {
	Type           google.CredentialsType
	UniverseDomain string      `json:"universe_domain"`
	QuotaProject   string      `json:"quota_project_id"`
	Caller         *googleFile `json:"source_credentials"`
	Subject        struct {
		File, URL     string
		EnvironmentID string `json:"environment_id"`
		Executable    json.RawMessage
	} `json:"credential_source"`
}

func parseGoogleFile(text []byte) (file googleFile, err error) {
	if json.Unmarshal(text, &file) != nil {
		return file, reason("the Google credentials are neither JSON nor a file of it")
	}
	if !file.selfContained() {
		return file, reason("this kind of Google credentials is left to the engine")
	}
	return file, nil
}

// selfContained reports whether the library can use the file without running a
// program, and without another cloud's variables or our working directory.
func (f *googleFile) selfContained() bool {
	if f == nil || f.UniverseDomain != "" && f.UniverseDomain != "googleapis.com" {
		return false
	}
	switch f.Type {
	case google.ServiceAccount, google.AuthorizedUser:
		return true
	case google.ImpersonatedServiceAccount:
		return f.Caller.selfContained()
	case google.ExternalAccount:
		subject := f.Subject
		return subject.EnvironmentID == "" && subject.Executable == nil &&
			(filepath.IsAbs(subject.File) || subject.File == "" && subject.URL != "")
	}
	return false
}

// header returns the headers that name the caller, with a new token if the last has expired.
func (c googleCaller) header() (http.Header, error) {
	token, err := c.tokens.Token()
	if err != nil {
		return nil, err
	}
	if token.AccessToken == "" {
		return nil, reason("the answer holds no token")
	}
	header := http.Header{"Authorization": {"Bearer " + token.AccessToken}}
	if c.quotaProject != "" {
		header.Set("X-Goog-User-Project", c.quotaProject)
	}
	return header, nil
}

// header stops waiting when ctx ends. The library's token requests take no
// context, so they are left to run into their own time limits.
func (find findCaller) header(ctx context.Context) (http.Header, error) {
	var header http.Header
	done := make(chan error, 1)
	go func() {
		caller, err := find()
		if err == nil {
			header, err = caller.header()
		}
		done <- err
	}()
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	select {
	case err := <-done:
		return header, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// impersonation exchanges the caller's token for one of a service account.
// x/oauth2 can do that only for a caller that comes from a file.
type impersonation struct {
	client    *http.Client
	caller    googleCaller
	account   string
	delegates []string
}

func (i impersonation) Token() (*oauth2.Token, error) {
	const accounts = "projects/-/serviceAccounts/"
	wanted := map[string][]string{"scope": {"https://www.googleapis.com/auth/devstorage.read_only"}}
	for _, delegate := range i.delegates {
		wanted["delegates"] = append(wanted["delegates"], accounts+delegate)
	}
	payload, _ := json.Marshal(wanted)
	address := iamURL + "/v1/" + accounts + url.PathEscape(i.account) + ":generateAccessToken"
	request, err := http.NewRequest(http.MethodPost, address, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header, err = i.caller.header()
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := i.client.Do(request)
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
