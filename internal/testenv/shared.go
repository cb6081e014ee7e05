package testenv

import (
	"os"
	"slices"
	"sync"
)

var (
	sharedMu sync.Mutex
	// sharedCleanups end the servers that outlive the test that started them.
	sharedCleanups []func()
)

// sharedServer is one that takes seconds to start, and so is kept from its first use until StopShared.
type sharedServer[Server any] struct {
	start   func(T) *Server
	running *Server
}

func (s *sharedServer[Server]) get(t T) *Server {
	t.Helper()
	sharedMu.Lock()
	defer sharedMu.Unlock()
	if s.running == nil {
		s.running = s.start(shared{t})
	}
	return s.running
}

// StopShared ends the servers that a package's tests share. Its TestMain calls this last.
func StopShared() {
	for _, cleanup := range slices.Backward(sharedCleanups) {
		cleanup()
	}
}

// shared is a test whose servers and directories last until StopShared.
type shared struct{ T }

func (shared) Cleanup(cleanup func()) { sharedCleanups = append(sharedCleanups, cleanup) }

func (s shared) TempDir() string {
	dir, err := os.MkdirTemp("", "shared-server-")
	must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
