package credentials

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh/agent"
)

// maxSocketPath is the longest socket path that both Linux and macOS accept.
const maxSocketPath = 103

// serveAgent serves keyring on a socket that only this user can reach.
func serveAgent(keyring agent.Agent, dir string) (socket string, stop func(), err error) {
	home, err := socketDir(dir)
	if err != nil {
		return "", nil, fmt.Errorf("starting the SSH agent for `private_key`: %w", err)
	}
	socket = filepath.Join(home, "agent")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		_ = os.RemoveAll(home)
		return "", nil, fmt.Errorf("starting the SSH agent for `private_key`: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				_ = agent.ServeAgent(keyring, conn) // ends when the client hangs up
			})
		}
	})
	return socket, sync.OnceFunc(func() {
		_ = listener.Close()
		cancel()
		running.Wait()
		_ = os.RemoveAll(home)
	}), nil
}

// socketDir makes a private directory, under preferred if a socket fits there.
func socketDir(preferred string) (string, error) {
	for _, parent := range []string{preferred, os.TempDir()} {
		if filepath.IsAbs(parent) && len(parent+"/ssh4294967295/agent") <= maxSocketPath {
			return os.MkdirTemp(parent, "ssh")
		}
	}
	return os.MkdirTemp("/tmp", "ssh")
}
