package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/internal/files"
	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
)

// Workspaces lists the workspaces.
func (e *Engine) Workspaces(ctx context.Context) ([]string, error) {
	return e.listWorkspaces(ctx, "")
}

func (e *Engine) listWorkspaces(ctx context.Context, trace string) (names []string, err error) {
	c := e.command("workspace list", nil)
	c.trace = trace
	result := e.run(ctx, c, func(ctx context.Context) (err error) {
		names, _, err = e.tf.WorkspaceList(ctx)
		return err
	})
	return names, result.Err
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
	names, err := e.listWorkspaces(ctx, trace)
	if err != nil {
		return nil, err
	}
	log, err := os.ReadFile(trace)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if lastListingFailed(log) {
		return nil, &diagnose.Problem{
			Summary: "the s3 backend was denied or could not finish its listing of workspaces",
			Advice:  "Without it, an environment that exists would look absent. Check that the backend is up and that the credentials have s3:ListBucket.",
		}
	}
	return names, nil
}

// lastListingFailed looks only after the last page that arrived, since the SDK has retried whatever failed before it.
func lastListingFailed(log []byte) bool {
	asked := listingAsked().FindIndex(log)
	if asked == nil {
		return false
	}
	log = log[asked[0]:]
	if answers := listingAnswered().FindAllIndex(log, -1); answers != nil {
		log = log[answers[len(answers)-1][1]:]
	}
	return listingFailed().Match(log)
}

// Select selects a workspace, and fails if the backend does not list it.
func (e *Engine) Select(ctx context.Context, workspace string) error {
	// The engine does not look for a workspace that is already selected.
	if err := files.Remove(SelectionFile(e.DataDir())); err != nil {
		return err
	}
	return e.run(ctx, e.command("workspace select", nil), func(ctx context.Context) error { return e.tf.WorkspaceSelect(ctx, workspace) }).Err
}

// NewWorkspace creates a workspace. It is no error if another run creates it first.
func (e *Engine) NewWorkspace(ctx context.Context, workspace string) Result {
	result := e.retryWhileLocked(ctx, e.lockTimeout(), func(time.Duration) Result {
		return e.run(ctx, e.command("workspace new", nil), func(ctx context.Context) error { return e.tf.WorkspaceNew(ctx, workspace) })
	})
	if diagnose.KindOf(result.Err) == diagnose.WorkspaceExists {
		return result.Ending(nil)
	}
	return result
}

// Deletion says which workspaces DeleteWorkspace may delete.
type Deletion bool

// Unless it is forced, the engine refuses to delete a workspace that has resources.
const (
	IfEmpty Deletion = false
	Forced  Deletion = true
)

// DeleteWorkspace deletes a workspace that is not selected.
func (e *Engine) DeleteWorkspace(ctx context.Context, workspace string, deletion Deletion) Result {
	window := e.openWindow()
	result := e.retryWhileLocked(ctx, e.lockTimeout(), func(time.Duration) Result {
		return e.run(ctx, e.command("workspace delete", nil), func(ctx context.Context) error {
			return e.tf.WorkspaceDelete(ctx, workspace, tfexec.Force(deletion == Forced))
		})
	})
	// This command drops the error of a failed unlock.
	window.Routine = true
	return result.withLockWindow(window.closed())
}
