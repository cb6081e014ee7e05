package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestVariableNames(t *testing.T) {
	for _, name := range strings.Fields("db_password deploy_tokens dbPassword secret aws_secret_access_key api-key db_pass credentials ssh_key registry_auth") {
		if !Variable(name) {
			t.Errorf("%s passes for an ordinary name", name)
		}
	}
	for _, name := range strings.Fields("token_audience secret_readers password_length secret_name bypass kms_key partition_key") {
		if Variable(name) {
			t.Errorf("%s passes for a secret's name", name)
		}
	}
}

// In each case, every word that starts with "hidden" must be found by itself, and none that starts with "shown".
func TestValues(t *testing.T) {
	inVariable := func(value any) []string { return Naming(Variable).In("settings", value) }
	for text, find := range map[string]func(any) []string{
		`{"user": "hidden-user", "more": ["hidden-item", "{\"deep\": \"hidden-deep\"}"]}`:             All,
		`{"type": "service_account", "project_id": "shown-project", "private_key": "hidden-pem"}`:     All,
		`postgres://app:hidden-password@shown-host/db`:                                                All,
		`{"token_audience": "shown-audience", "login": {"password": "hidden-password"}}`:              inVariable,
		`https://shown-host/s?ref=shown-ref&jwt=hidden-jwt&X-Amz-Signature=hidden-sig&id=shown-id`:    inVariable,
		`{"host": "shown-host", "action": "shown-action", "password": "hidden-password"}`:             Marked,
		`{"type": "service_account", "value": "hidden-value"}`:                                        All,
		`Server=shown-host;User Id=shown-user;Password=hidden-password;`:                              inVariable,
		`{"db": "host=shown-host password='hidden-password'"}`:                                        inVariable,
		`abfss://shown-container-of-some-length@account/?token_audience=shown-audience&key=shown.csv`: inVariable,
		`https://hidden-token-in-place-of-a-user@shown-host/?key=hidden-key`:                          inVariable,
		"key: shown-key\ntoken: shown-line":                                                           inVariable,
	} {
		found := find(text)
		for _, word := range strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune("\"\\:@?&=/ \n;'", c) }) {
			if is := slices.Contains(found, word); strings.HasPrefix(word, "hidden") && !is || strings.HasPrefix(word, "shown") && is {
				t.Errorf("in %s, found %s: %v", text, word, is)
			}
		}
	}
}

func TestAPortIsNoPassword(t *testing.T) {
	if found := inURLs("oci://registry.test:5000/team/billing@sha256:abcd"); len(found) > 0 {
		t.Error(found)
	}
}

func TestWholePasswordsInURLsAndConnectionStrings(t *testing.T) {
	for text, want := range map[string]string{
		`cache.test:6380,password=the-secret=,ssl=True`:            "the-secret=",
		`Driver={x};Pwd={the;secret};Uid=me`:                       "the;secret",
		`Server=db; Password=the whole secret;Database=app`:        "the whole secret",
		`host=db password='the\'secret' dbname=app`:                `the\'secret`,
		`Endpoint=https://config.test;Id=ab;Secret=the-secret=`:    "the-secret=",
		`-Ddb.password=the-secret -Xmx1g`:                          "the-secret",
		`http://proxy.test:8080/,https://app:the-secret@db.test`:   "the-secret",
		`https://a:first@a.test,https://b:the-secret@b.test`:       "the-secret",
		`postgres://app:the-secret@db.test/app?user=me@home`:       "the-secret",
		`postgres://app:the@secret@db.test/app`:                    "the@secret",
		`nats://the-secret-in-place-of-a-user@bus.test`:            "the-secret-in-place-of-a-user",
		`https://the-secret-for-a-user:x-oauth-basic@git.test/app`: "the-secret-for-a-user",
		`https://api.test/?subscription-key=the-secret`:            "the-secret",
	} {
		if found := Naming(Variable).In("settings", text); !slices.Contains(found, want) {
			t.Errorf("in %s, found only %q", text, found)
		}
	}
}
