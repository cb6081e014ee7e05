package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// These commands run in a directory that holds nothing but a backend block.

// InitBackend configures the backend and downloads nothing. It succeeds once
// the backend is configured, even if init then fails on the providers of the
// default workspace. answer, if set, is typed at init's prompt.
//
// It bypasses terraform-exec, whose init would first run `version`.
func (e *Engine) InitBackend(ctx context.Context, backendFile, answer string) error {
	empty := filepath.Join(e.DataDir(), "no-providers")
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return err
	}
	c := rawCommand{command: command{name: "init", args: BackendFlags(e.Env)}, stdin: answer, argv: []string{"init", "-no-color", "-get=false", "-plugin-dir=" + empty}}
	if answer == "" {
		c.argv = append(c.argv, "-input=false")
	} else {
		c.env = map[string]string{"TF_INPUT": ""}
	}
	if backendFile != "" {
		c.argv = append(c.argv, "-backend-config="+backendFile)
	}
	// On gcs, the first init locks the default workspace to create it.
	return e.patiently(ctx, e.lockTimeout(), func(string) error {
		err := e.raw(ctx, c)
		if stored, _ := os.ReadFile(e.BackendState()); err != nil && ctx.Err() == nil && configured().Match(stored) {
			return nil
		}
		return err
	})
}

var configured = lazy.Regexp(`"backend":\s*\{`)

// BackendState returns the file in which init keeps the backend's settings, credentials included.
func (e *Engine) BackendState() string { return filepath.Join(e.DataDir(), "terraform.tfstate") }

// Workspaces lists the workspaces.
func (e *Engine) Workspaces(ctx context.Context) (names []string, err error) {
	return e.workspaces(ctx, "")
}

func (e *Engine) workspaces(ctx context.Context, trace string) (names []string, err error) {
	_, err = e.run(ctx, command{name: "workspace list", trace: trace}, func(ctx context.Context) (err error) {
		names, _, err = e.tf.WorkspaceList(ctx)
		return err
	})
	return names, err
}

var (
	listingAsked    = lazy.Regexp(`ListObjects`)
	listingAnswered = lazy.Regexp(`<ListBucketResult`)
	listingFailed   = lazy.Regexp(`Unable to list non-default workspaces|AccessDenied|http\.status_code=[45]\d\d|s3/ListObjects\w* failed`)
)

// S3Workspaces is Workspaces for the s3 backend, which answers "only default"
// when its listing is denied, and before 1.6 whenever it fails. Only the debug log tells.
func (e *Engine) S3Workspaces(ctx context.Context) ([]string, error) {
	trace := filepath.Join(e.TempDir, "listing.log")
	defer os.Remove(trace)
	names, err := e.workspaces(ctx, trace)
	if err != nil {
		return nil, err
	}
	log, err := os.ReadFile(trace)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if asked := listingAsked().FindIndex(log); asked != nil {
		log = log[asked[0]:]
		if answers := listingAnswered().FindAllIndex(log, -1); answers != nil {
			log = log[answers[len(answers)-1][1]:]
		}
		if listingFailed().Match(log) {
			return nil, &diagnose.Problem{
				Summary: "the s3 backend was denied or could not finish its listing of workspaces",
				Advice:  "Without it, an environment that exists would look absent. Check that the backend is up and that the credentials have s3:ListBucket.",
			}
		}
	}
	return names, nil
}

// Select selects a workspace, and fails if it does not exist.
func (e *Engine) Select(ctx context.Context, workspace string) error {
	_, err := e.run(ctx, command{name: "workspace select"}, func(ctx context.Context) error { return e.tf.WorkspaceSelect(ctx, workspace) })
	return err
}

// NewWorkspace creates a workspace. It is no error if another run creates it first.
func (e *Engine) NewWorkspace(ctx context.Context, workspace string) error {
	err := e.patiently(ctx, e.lockTimeout(), func(string) error {
		_, err := e.run(ctx, command{name: "workspace new"}, func(ctx context.Context) error { return e.tf.WorkspaceNew(ctx, workspace) })
		return err
	})
	if diagnose.KindOf(err) == diagnose.WorkspaceExists {
		return nil
	}
	return err
}

// DeleteWorkspace deletes a workspace that is not selected. Unless forced, the engine refuses one that has resources.
func (e *Engine) DeleteWorkspace(ctx context.Context, workspace string, force bool) error {
	// This command drops the error of a failed unlock.
	window := e.openWindow()
	defer func() {
		window.To, window.Silent = time.Now(), true
		e.stranded = append(e.stranded, window)
	}()
	return e.patiently(ctx, e.lockTimeout(), func(string) error {
		_, err := e.run(ctx, command{name: "workspace delete"}, func(ctx context.Context) error {
			return e.tf.WorkspaceDelete(ctx, workspace, tfexec.Force(force))
		})
		return err
	})
}

func in(workspace string) map[string]string { return map[string]string{"TF_WORKSPACE": workspace} }

// Pull writes a workspace's state to out. It creates a workspace that does not exist.
func (e *Engine) Pull(ctx context.Context, workspace string, out io.Writer) error {
	return e.raw(ctx, rawCommand{command: command{name: "state pull", env: in(workspace)}, argv: []string{"state", "pull"}, stdout: out})
}

// Push writes file to a workspace, creating it if need be.
func (e *Engine) Push(ctx context.Context, workspace, file string) error {
	if err := e.Point(workspace); err != nil {
		return err
	}
	return e.patiently(ctx, e.lockTimeout(), func(wait string) error {
		_, err := e.run(ctx, command{name: "state push", args: []string{"-no-color"}}, func(ctx context.Context) error {
			return e.tf.StatePush(ctx, file, tfexec.Lock(true), tfexec.LockTimeout(wait))
		})
		return err
	})
}

// ReplaceProvider rewrites a provider's address under the state lock. It does nothing if none matches.
func (e *Engine) ReplaceProvider(ctx context.Context, workspace string, from, to state.Provider) error {
	return e.patiently(ctx, e.lockTimeout(), func(wait string) error { return e.replaceProvider(ctx, workspace, from, to, wait) })
}

func (e *Engine) replaceProvider(ctx context.Context, workspace string, from, to state.Provider, wait string) error {
	return e.raw(ctx, rawCommand{
		command: command{name: "state replace-provider", env: in(workspace)},
		argv:    []string{"state", "replace-provider", "-no-color", "-auto-approve", "-lock=true", "-lock-timeout=" + wait, "--", from.String(), to.String()},
	})
}

// Holder returns the lock on a workspace, or nil.
func (e *Engine) Holder(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	window := e.openWindow()
	lock, err := e.probeLock(ctx, workspace)
	window.To = time.Now()
	if lock == nil || !window.Owns(*lock) {
		return lock, err
	}

	// Either this very run took the lock and missed the answer, or the backend
	// repeats the details of whoever asks. Then a second look shows another id.
	again, err := e.probeLock(ctx, workspace)
	window.To = time.Now()
	if again != nil && again.ID != lock.ID && window.Owns(*again) {
		return &diagnose.Lock{}, nil
	}
	if again != nil || err != nil {
		e.stranded = append(e.stranded, window)
	}
	return again, err
}

// probeLock returns the lock that the engine meets, or nil. Engines have no
// command for that, so it tries to lock for a replacement that matches nothing.
func (e *Engine) probeLock(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	nothing := state.Provider{Host: "provider.invalid", Namespace: "none", Type: "none"}
	err := e.replaceProvider(ctx, workspace, nothing, nothing, "0s")
	failure, ok := errors.AsType[*diagnose.Failure](err)
	switch {
	case ok && failure.Kind() == diagnose.LockHeld:
		lock := failure.Lock()
		return &lock, nil
	case ok && failure.GotPastLock():
		return nil, nil
	}
	return nil, err
}

// Unlock removes the lock with the given id.
func (e *Engine) Unlock(ctx context.Context, workspace, id string) error {
	if err := e.Point(workspace); err != nil {
		return err
	}
	_, err := e.run(ctx, command{name: "force-unlock"}, func(ctx context.Context) error { return e.tf.ForceUnlock(ctx, id) })
	return err
}
