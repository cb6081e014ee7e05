package engine

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/state"
)

// The commands in this file and in workspaces.go run in a directory that holds nothing but a backend block.

var hasBackend = lazy.Regexp(`"backend":\s*\{`)

// InitBackend configures the backend and downloads nothing. It succeeds once
// the backend is configured, even if init then fails on the providers of the
// default workspace. answer, if set, is typed at init's prompt.
//
// It bypasses terraform-exec, whose init would first run `version`.
func (e *Engine) InitBackend(ctx context.Context, backendConfig, answer string) Result {
	return e.initBackend(ctx, e.command("init", e.Env.BackendFlags()), backendConfig, answer)
}

// InitCloudIfExists is InitBackend for a cloud block that names its workspace. Init
// creates that workspace, unless TF_WORKSPACE names it too: it then fails if there is none.
func (e *Engine) InitCloudIfExists(ctx context.Context, workspace string) Result {
	c := e.command("init", e.Env.BackendFlags())
	c.env = c.env.Set("TF_WORKSPACE", workspace)
	return e.initBackend(ctx, c, "", "")
}

func (e *Engine) initBackend(ctx context.Context, init command, backendConfig, answer string) Result {
	noProviders := filepath.Join(e.DataDir(), "no-providers")
	if err := os.MkdirAll(noProviders, 0o700); err != nil {
		return Result{Err: err}
	}
	c := rawCommand{command: init, stdin: answer}
	c.env = c.env.Without("TF_INPUT")
	c.argv = []string{"init", "-no-color", "-get=false", "-plugin-dir=" + noProviders, "-input=" + strconv.FormatBool(answer != "")}
	if backendConfig != "" {
		c.argv = append(c.argv, "-backend-config="+backendConfig)
	}
	// On gcs, the first init locks the default workspace to create it.
	return e.retryWhileLocked(ctx, e.lockTimeout(), func(time.Duration) Result {
		result := e.runRaw(ctx, c)
		stored, _ := os.ReadFile(BackendFile(e.DataDir())) // init may not have got that far
		if result.Err != nil && ctx.Err() == nil && hasBackend().Match(stored) {
			return result.Ending(nil)
		}
		return result
	})
}

// stateCommand returns a run of `state NAME ARGS` on one workspace.
func (e *Engine) stateCommand(workspace, name string, args ...string) rawCommand {
	c := e.command("state "+name, nil)
	c.env = c.env.Set("TF_WORKSPACE", workspace)
	return rawCommand{command: c, argv: append([]string{"state", name}, args...)}
}

// Pull writes a workspace's state to out. It creates a workspace that does not exist.
func (e *Engine) Pull(ctx context.Context, workspace string, out io.Writer) Result {
	c := e.stateCommand(workspace, "pull")
	c.stdout = out
	return e.runRaw(ctx, c)
}

// Push writes file to a workspace, creating it if need be.
func (e *Engine) Push(ctx context.Context, workspace, file string) Result {
	if err := e.Preselect(workspace); err != nil {
		return Result{Err: err}
	}
	c := e.command("state push", environ.Flags{{Name: "no-color"}})
	return e.retryWhileLocked(ctx, e.lockTimeout(), func(wait time.Duration) Result {
		return e.run(ctx, c, func(ctx context.Context) error {
			return e.tf.StatePush(ctx, file, tfexec.Lock(true), tfexec.LockTimeout(wait.String()))
		})
	})
}

// PushText writes a state to a workspace from memory, and does not wait for the
// lock. held is the caller's own lock, if that is still in place.
func (e *Engine) PushText(ctx context.Context, workspace string, text []byte, held *diagnose.Lock) Result {
	c := e.stateCommand(workspace, "push", "-no-color", "-lock="+strconv.FormatBool(held == nil), "-")
	c.stdin = string(text)
	window := e.openWindow()
	result := e.runRaw(ctx, c)
	window = window.closed()
	if failure := result.Failure(); failure != nil && window.Owns(failure.Lock()) {
		return result.withLockWindow(window) // this very run took the lock, and missed the answer
	}
	return result
}

// ReplaceProvider rewrites a provider's address under the state lock. It does nothing if none matches.
func (e *Engine) ReplaceProvider(ctx context.Context, workspace string, from, to state.Provider) Result {
	return e.retryWhileLocked(ctx, e.lockTimeout(), func(wait time.Duration) Result {
		return e.replaceProvider(ctx, workspace, from, to, wait)
	})
}

func (e *Engine) replaceProvider(ctx context.Context, workspace string, from, to state.Provider, wait time.Duration) Result {
	args := []string{"-no-color", "-auto-approve", "-lock=true", "-lock-timeout=" + wait.String(), "--", from.String(), to.String()}
	return e.runRaw(ctx, e.stateCommand(workspace, "replace-provider", args...))
}

// Holder returns the lock on a workspace, or nil.
func (e *Engine) Holder(ctx context.Context, workspace string) (*diagnose.Lock, Result) {
	window := e.openWindow()
	lock, result := e.probeLock(ctx, workspace)
	if lock == nil || !window.closed().Owns(*lock) {
		return lock, result
	}

	// Either this very run took the lock and missed the answer, or the backend
	// repeats the details of whoever asks. Then a second look shows another id.
	again, second := e.probeLock(ctx, workspace)
	result, window = result.Then(second), window.closed()
	switch {
	case again != nil && again.ID != lock.ID && window.Owns(*again):
		return &diagnose.Lock{}, result
	case again != nil || result.Err != nil:
		return again, result.withLockWindow(window)
	}
	return nil, result
}

// probeLock returns the lock that the engine meets, or nil. Engines have no
// command for that, so it tries to lock for a replacement that matches nothing.
func (e *Engine) probeLock(ctx context.Context, workspace string) (*diagnose.Lock, Result) {
	nothing := state.Provider{Host: "provider.invalid", Namespace: "none", Type: "none"}
	result := e.replaceProvider(ctx, workspace, nothing, nothing, 0)
	failure := result.Failure()
	switch {
	case failure != nil && failure.Kind() == diagnose.LockHeld:
		lock := failure.Lock()
		return &lock, result.Ending(nil)
	case failure != nil && failure.GotPastLock():
		return nil, result.Ending(nil)
	}
	return nil, result
}

// Unlock removes the lock with the given id. It takes no lock, so it leaves none.
func (e *Engine) Unlock(ctx context.Context, workspace, id string) error {
	if err := e.Preselect(workspace); err != nil {
		return err
	}
	return e.run(ctx, e.command("force-unlock", nil), func(ctx context.Context) error { return e.tf.ForceUnlock(ctx, id) }).Err
}
