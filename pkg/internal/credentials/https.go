package credentials

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/diagnose"
)

// tokenUser stands in for a missing user name: hosts that take a token as the
// password want some name, and GitHub Apps want this one.
const tokenUser = "x-access-token"

// httpsVariables adds one credential helper for each entry, after the user's own
// GIT_CONFIG_* settings.
func httpsVariables(c Config) (map[string]string, error) {
	if len(c.Git) == 0 {
		return nil, nil
	}
	logins, err := cleanLogins(c.Git)
	if err != nil {
		return nil, err
	}
	count, err := strconv.Atoi(cmp.Or(strings.TrimSpace(c.Env.Get("GIT_CONFIG_COUNT")), "0"))
	if err != nil || count < 0 {
		return nil, &diagnose.Problem{
			Summary: "`env.GIT_CONFIG_COUNT` is not a count",
			Advice:  "Set it to the number of GIT_CONFIG_KEY_n variables, or remove it.",
		}
	}
	env := map[string]string{"GIT_TERMINAL_PROMPT": "0"}
	for index, login := range logins {
		file := filepath.Join(c.Dir, fmt.Sprintf("git-credential-%d", index))
		if err := os.WriteFile(file, fmt.Appendf(nil, "username=%s\npassword=%s\n", login.Username, login.Password), 0o600); err != nil {
			return nil, fmt.Errorf("storing `git_credentials`: %w", err)
		}
		// The empty value drops earlier helpers for this URL. One of them could
		// answer first, or be handed our password to store.
		for _, helper := range []string{"", `!f() { if [ "$1" = get ]; then cat ` + shell.Quote(file) + `; fi; }; f`} {
			env[fmt.Sprintf("GIT_CONFIG_KEY_%d", count)] = "credential.https://" + login.Host + ".helper"
			env[fmt.Sprintf("GIT_CONFIG_VALUE_%d", count)] = helper
			count++
		}
	}
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
	return env, nil
}

// cleanLogins returns the entries with the most specific last, where git lets it win.
func cleanLogins(entries []Git) ([]Git, error) {
	var logins []Git
	var faults []string
	for index, entry := range entries {
		fault := func(text string) { faults = append(faults, fmt.Sprintf("git_credentials[%d].%s", index, text)) }
		host, ok := cleanHost(entry.Host)
		if !ok {
			fault("host must be HOST, HOST:PORT or HOST/PATH, reached by HTTPS and without a user name")
		} else if slices.ContainsFunc(logins, func(other Git) bool { return other.Host == host }) {
			fault("host repeats an earlier entry")
		}
		login := Git{host, cmp.Or(strings.TrimSpace(entry.Username), tokenUser), strings.TrimRight(entry.Password, "\r\n")}
		if strings.ContainsAny(login.Username, "\r\n\x00") {
			fault("username must be one line")
		}
		if login.Password == "" || strings.ContainsAny(login.Password, "\r\n\x00") {
			fault("password must be one line, and not empty")
		}
		logins = append(logins, login)
	}
	if len(faults) > 0 {
		return nil, &diagnose.Problem{Summary: "`git_credentials` cannot be used", Details: faults}
	}
	slices.SortStableFunc(logins, func(a, b Git) int { return cmp.Compare(len(a.Host), len(b.Host)) })
	return logins, nil
}

func cleanHost(host string) (string, bool) {
	host = strings.TrimSpace(host)
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	u, err := url.Parse(host)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", false
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":443") + strings.TrimRight(u.EscapedPath(), "/"), true
}
