// Package credentials hands secrets to the engine and to what it runs: logins for
// private module sources, env_files, and the token of oidc. They travel through an
// in-memory SSH agent, private files and, for Azure's token alone, a variable, but
// never through the home directory, a URL or a command line.
package credentials

import (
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
