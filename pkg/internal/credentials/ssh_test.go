package credentials

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
)

func TestHostKeys(t *testing.T) {
	server := testenv.StartSSH(t)
	_, otherKey := testenv.NewSSHKey(t)
	const refused = "Host key verification failed"
	lax := map[string]string{"GIT_SSH_COMMAND": "ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"}
	strict := map[string]string{"GIT_SSH_COMMAND": "ssh -o StrictHostKeyChecking=yes -o UserKnownHostsFile=/dev/null"}
	for name, c := range map[string]struct {
		Config
		want string
	}{
		"unchecked":                 {Config{}, listed},
		"known, as pasted":          {Config{KnownHosts: "# ours\r\n  " + strings.TrimSpace(server.KnownHosts) + " a long comment\r\n"}, listed},
		"changed":                   {Config{KnownHosts: server.WrongKnownHosts}, refused},
		"unknown":                   {Config{KnownHosts: strings.Replace(server.KnownHosts, "127.0.0.1", "example.com", 1)}, refused},
		"changed, lax command":      {Config{KnownHosts: server.WrongKnownHosts, Env: environ.Of(lax)}, refused},
		"unknown, strict command":   {Config{Env: environ.Of(strict)}, refused},
		"another key":               {Config{PrivateKey: otherKey}, "Permission denied"},
		"second of two keys":        {Config{PrivateKey: otherKey + server.PrivateKey}, listed},
		"directory too long to use": {Config{Dir: strings.Repeat("long", 30)}, listed},
	} {
		t.Run(name, func(t *testing.T) {
			if c.PrivateKey == "" {
				c.PrivateKey = server.PrivateKey
			}
			wantListing(t, start(t, c.Config), server.URL, c.want)
		})
	}
}

func TestUsersSSHCommandKeepsWorking(t *testing.T) {
	server := testenv.StartSSH(t)
	wrapper := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\necho wrapped >&2\nexec ssh \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, variables := range []map[string]string{
		{"GIT_SSH_COMMAND": wrapper + " -4\n"},
		{"GIT_SSH": wrapper},
		{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.sshCommand", "GIT_CONFIG_VALUE_0": wrapper},
	} {
		env := start(t, Config{PrivateKey: server.PrivateKey, KnownHosts: server.KnownHosts, Env: environ.Of(variables)})
		if out, err := run(env.Get("HOME"), env, "git", "ls-remote", server.URL); err != nil || !strings.Contains(out, "wrapped") {
			t.Errorf("%s: %v\n%s", env.Get("GIT_SSH_COMMAND"), err, out)
		}
	}
}

func TestStopEndsTheAgentDespiteAnOpenConnection(t *testing.T) {
	_, key := testenv.NewSSHKey(t)
	dir := t.TempDir()
	env, stop, err := Start(Config{PrivateKey: key, Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("unix", env.Get("SSH_AUTH_SOCK"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	client := agent.NewClient(conn)
	if keys, err := client.List(); err != nil || len(keys) != 1 || len(files(t, dir)) > 0 {
		t.Errorf("keys %v, %v, files %v", keys, err, files(t, dir))
	}
	stop()
	stop()
	if _, err := client.List(); err == nil {
		t.Error("the agent still answers")
	}
	if _, err := os.Stat(filepath.Dir(env.Get("SSH_AUTH_SOCK"))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket's directory remains: %v", err)
	}
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func armoured(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func TestKeysAsPeoplePasteThem(t *testing.T) {
	signer, openSSH := testenv.NewSSHKey(t)
	rsaKey, ecKey := must(rsa.GenerateKey(rand.Reader, 2048)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	for key, public := range map[string]ssh.PublicKey{
		openSSH: signer.PublicKey(),
		armoured("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)):                                         must(ssh.NewPublicKey(rsaKey.Public())),
		armoured("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(rsaKey))):                                       must(ssh.NewPublicKey(rsaKey.Public())),
		armoured("EC PARAMETERS", []byte{6}) + armoured("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ecKey))): must(ssh.NewPublicKey(ecKey.Public())),
	} {
		for _, lineBreak := range []string{"\n", "\r\n", "\n    ", " ", `\n`, `\r\n`, "\n\n"} {
			keyring, err := newKeyring("\ufeff  " + strings.ReplaceAll(strings.TrimSpace(key), "\n", lineBreak))
			if err != nil {
				t.Fatalf("%s with %q: %v", public.Type(), lineBreak, err)
			}
			if err := public.Verify([]byte("text"), must(keyring.Sign(public, []byte("text")))); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestBadKeysAreExplained(t *testing.T) {
	signer, key := testenv.NewSSHKey(t)
	lines := strings.SplitAfter(key, "\n")
	locked := must(ssh.MarshalPrivateKeyWithPassphrase(must(ssh.ParseRawPrivateKey([]byte(key))), "", []byte("canary")))
	legacy := &pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}, Bytes: []byte("canary")}
	for text, want := range map[string]string{
		string(pem.EncodeToMemory(locked)):                   "protected by a passphrase",
		string(pem.EncodeToMemory(legacy)):                   "protected by a passphrase",
		armoured("ENCRYPTED PRIVATE KEY", []byte("canary")):  "protected by a passphrase",
		string(ssh.MarshalAuthorizedKey(signer.PublicKey())): "holds a public key",
		strings.Join(lines[:3], ""):                          "cut short",
		key + strings.Join(lines[:3], ""):                    "cut short",
		strings.Replace(key, lines[2], "", 1):                "damaged",
		"PuTTY-User-Key-File-3: canary":                      "PuTTY",
		"keys/canary.pem":                                    "holds no private key",
	} {
		wantProblem(t, Config{PrivateKey: text}, want)
	}
}

func TestBadKnownHostsAreExplained(t *testing.T) {
	signer, _ := testenv.NewSSHKey(t)
	public := string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
	entry := "example.com " + public
	wantProblem(t, Config{KnownHosts: entry + public}, "line 2 is not")
	wantProblem(t, Config{KnownHosts: strings.TrimSpace(entry) + " " + entry}, "line 1 holds several")
	wantProblem(t, Config{KnownHosts: "# nothing\n"}, "no host key")
}
