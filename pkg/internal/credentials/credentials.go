// Package credentials lets git, run by the engine, reach private module
// sources. Secrets travel through an in-memory SSH agent and private files,
// never through the home directory, a URL, a command line or a variable.
package credentials

import (
	"maps"
	"strings"
)

// Git is one entry of git_credentials.
type Git struct{ Host, Username, Password string }

// Config holds private_key, known_hosts and git_credentials.
type Config struct {
	PrivateKey, KnownHosts string
	Git                    []Git
	// Dir is private, lies outside the inputs, and is removed by the caller.
	Dir string
	// Env is the engine's environment so far. It is only read.
	Env map[string]string
}

// Start returns the variables to add to the engine's environment, and a
// function, never nil, that ends the agent.
func Start(c Config) (env map[string]string, stop func(), err error) {
	env, stop = map[string]string{}, func() {}
	https, err := httpsEnv(c)
	if err != nil {
		return nil, stop, err
	}
	maps.Copy(env, https)
	if c.PrivateKey == "" && c.KnownHosts == "" {
		return env, stop, nil
	}
	if env["GIT_SSH_COMMAND"], err = sshCommand(c); err != nil {
		return nil, stop, err
	}
	if c.PrivateKey == "" {
		return env, stop, nil
	}
	keyring, err := newKeyring(c.PrivateKey)
	if err != nil {
		return nil, stop, err
	}
	socket, stopAgent, err := serveAgent(keyring, c.Dir)
	if err != nil {
		return nil, stop, err
	}
	env["SSH_AUTH_SOCK"] = socket
	return env, stopAgent, nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
