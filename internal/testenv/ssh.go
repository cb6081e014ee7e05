package testenv

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSHServer serves one git repository to the holder of one key.
type SSHServer struct {
	// Source is the module's source address, and URL is the repository's.
	Source, URL string
	// PrivateKey is the key that the server accepts, in OpenSSH's format.
	PrivateKey string
	// KnownHosts names the server's host key, and WrongKnownHosts another key for the same address.
	KnownHosts, WrongKnownHosts string
}

// StartSSH starts a server that ends with the test.
func StartSSH(t T) *SSHServer {
	t.Helper()
	host, _ := NewSSHKey(t)
	stranger, _ := NewSSHKey(t)
	client, privateKey := NewSSHKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), client.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	repository := filepath.Join(newGitRoot(t), GitRepository)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { serveSSH(ctx, conn, config, repository) })
		}
	})
	address := listener.Addr().String()
	url := "ssh://git@" + address + GitRepository
	return &SSHServer{
		Source: "git::" + url + "?ref=v1.0.0", URL: url, PrivateKey: privateKey,
		KnownHosts:      knownhosts.Line([]string{address}, host.PublicKey()) + "\n",
		WrongKnownHosts: knownhosts.Line([]string{address}, stranger.PublicKey()) + "\n",
	}
}

// NewSSHKey returns a new key, and its text in OpenSSH's format.
func NewSSHKey(t T) (ssh.Signer, string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "canary")
	must(t, err)
	return signer, string(pem.EncodeToMemory(block))
}

func serveSSH(ctx context.Context, conn net.Conn, config *ssh.ServerConfig, repository string) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			var payload struct{ Command string }
			wanted := request.Type == "exec" && ssh.Unmarshal(request.Payload, &payload) == nil &&
				payload.Command == "git-upload-pack '"+GitRepository+"'"
			_ = request.Reply(wanted, nil)
			if wanted {
				status := struct{ Code uint32 }{uploadPack(ctx, channel, repository)}
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(status))
				channel.Close()
			}
		}
	}
}

func uploadPack(ctx context.Context, channel ssh.Channel, repository string) (exitStatus uint32) {
	git := exec.CommandContext(ctx, "git", "upload-pack", repository)
	git.Env, git.Stdout, git.Stderr = []string{"PATH=" + os.Getenv("PATH")}, channel, channel.Stderr()
	// With the channel as Stdin, Run would wait for a client that waits for the exit status.
	stdin, err := git.StdinPipe()
	if err != nil {
		return 1
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		stdin.Close()
	}()
	if git.Run() != nil {
		return 1
	}
	return 0
}
