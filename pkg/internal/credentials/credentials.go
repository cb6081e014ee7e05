// Package credentials lets git, run by the engine, reach private module
// sources. Secrets travel through an in-memory SSH agent and private files,
// never through the home directory, a URL, a command line or a variable.
package credentials

import (
	"strings"

	"terraform-resource/pkg/internal/environ"
)

// Git is one entry of git_credentials.
type Git struct{ Host, Username, Password string }

// Config holds private_key, known_hosts and git_credentials.
type Config struct {
	PrivateKey, KnownHosts string
	Git                    []Git
	// Dir is private, lies outside the inputs, and is removed by the caller.
	Dir string
	// Env is the engine's environment so far.
	Env environ.Environ
}

// Start returns the engine's environment with the variables that git needs, and
// a function, never nil, that ends the agent.
func Start(c Config) (env environ.Environ, stop func(), err error) {
	noAgent := func() {}
	https, err := httpsVariables(c)
	if err != nil {
		return c.Env, noAgent, err
	}
	env = c.Env.With(https)
	if c.PrivateKey == "" && c.KnownHosts == "" {
		return env, noAgent, nil
	}
	command, err := sshCommand(c)
	if err != nil {
		return c.Env, noAgent, err
	}
	env = env.Set("GIT_SSH_COMMAND", command)
	if c.PrivateKey == "" {
		return env, noAgent, nil
	}
	keyring, err := newKeyring(c.PrivateKey)
	if err != nil {
		return c.Env, noAgent, err
	}
	socket, stop, err := serveAgent(keyring, c.Dir)
	if err != nil {
		return c.Env, noAgent, err
	}
	return env.Set("SSH_AUTH_SOCK", socket), stop, nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
