package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
)

// ConfirmAbsent fails if an environment in which a read found no state has lost one. It writes nothing.
//
// A state that is deleted by hand leaves its digest in DynamoDB. Neither a listing nor a direct
// read sees that, but an engine does when it pulls the object as a default workspace.
func (b *Backend) ConfirmAbsent(ctx context.Context, name string) error {
	if !b.traits().mayKeepDigest {
		return nil
	}
	d, err := b.withDigestSettings(ctx)
	if err != nil || d.text("dynamodb_table") == "" {
		return err
	}
	reader := b
	if name != Default {
		d, _ = s3AsDefault(d, name, environ.Environ{}) // what the flags set is known by now
		reader = b.through(d, name)
	}
	s, err := reader.writer(ctx)
	if err != nil {
		return err
	}
	err = s.Pull(ctx, Default, io.Discard).Err
	if diagnose.KindOf(err) != diagnose.StaleDigest {
		return err
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the state of %q is gone from S3, but its digest remains in DynamoDB", b.Labels.Of(name)),
		Advice: "It was probably deleted by hand, and its resources may still exist. Restore the object.\n" +
			fmt.Sprintf("If it is meant to be gone, delete the item whose LockID is \"%s/%s-md5\" from `dynamodb_table`.", d.text("bucket"), d.text("key")),
		Err: err,
	}
}

// withDigestSettings adds the settings that say where a digest is. Any of them
// may come from a -backend-config flag or its file, so they are taken from init's record.
func (b *Backend) withDigestSettings(ctx context.Context) (Definition, error) {
	d := b.Definition
	if len(b.Env.BackendFlags()) == 0 {
		return d, nil
	}
	s, err := b.writer(ctx)
	if err != nil {
		return d, err
	}
	text, err := os.ReadFile(engine.BackendFile(s.DataDir()))
	if err != nil {
		return d, err
	}
	var record struct {
		Backend struct{ Config map[string]json.RawMessage }
	}
	if err := json.Unmarshal(text, &record); err != nil {
		return d, err
	}
	for _, name := range []string{"bucket", "key", "workspace_key_prefix", "dynamodb_table"} {
		if value, set := record.Backend.Config[name]; set && string(value) != "null" {
			d = d.With(name, textOf(value))
		}
	}
	return d, nil
}
