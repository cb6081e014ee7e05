package credentials

import (
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
)

func TestLoginsGoOnlyWhereTheyBelong(t *testing.T) {
	server, other := testenv.StartGit(t), testenv.StartGit(t)
	right := func(host string) Git { return Git{host, testenv.GitUsername, testenv.GitPassword + "\n"} }
	wrong := func(host string) Git { return Git{Host: host, Password: "canary-wrong"} }
	for name, c := range map[string]struct {
		logins []Git
		want   string
	}{
		"host as a URL":     {[]Git{right(server.URL + "/")}, listed},
		"another port":      {[]Git{right(other.Host)}, "could not read Username"},
		"another path":      {[]Git{right(server.Host + "/tea")}, "could not read Username"},
		"longest path wins": {[]Git{right(server.Host + "/team"), wrong(server.Host), wrong(server.Host + "/others")}, listed},
		"wrong password":    {[]Git{wrong(server.Host)}, "Authentication failed"},
	} {
		t.Run(name, func(t *testing.T) {
			wantListing(t, start(t, Config{Git: c.logins, Env: environ.Of(server.Env)}), server.URL+testenv.GitRepository, c.want)
		})
	}
}

func TestUsersGitConfigKeepsWorking(t *testing.T) {
	server := testenv.StartGit(t)
	variables := map[string]string{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url." + server.URL + "/.insteadOf", "GIT_CONFIG_VALUE_0": "short/"}
	env := start(t, Config{Git: []Git{{server.Host, testenv.GitUsername, testenv.GitPassword}}, Env: environ.Of(variables).With(server.Env)})
	wantListing(t, env, "short"+testenv.GitRepository, listed)
}

func TestBadLoginsAreExplained(t *testing.T) {
	good := Git{"example.com", "me", "canary"}
	for _, c := range []struct {
		login Git
		want  string
	}{
		{Git{"", "me", "canary"}, "[1].host must"},
		{Git{"http://example.org", "me", "canary"}, "[1].host must"},
		{Git{"me:canary@example.org", "me", "canary"}, "[1].host must"},
		{Git{"https://Example.com:443/", "me", "canary"}, "[1].host repeats"},
		{Git{"example.org", "me\nyou", "canary"}, "[1].username"},
		{Git{"example.org", "me", "canary\nmore"}, "[1].password"},
		{Git{"example.org", "me", ""}, "[1].password"},
	} {
		wantProblem(t, Config{Git: []Git{good, c.login}}, "git_credentials"+c.want)
	}
	wantProblem(t, Config{Git: []Git{good}, Env: environ.Of(map[string]string{"GIT_CONFIG_COUNT": "many"})}, "env.GIT_CONFIG_COUNT")
}
