package backend

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/state"
)

// reading is one way to take in a state.
type reading struct {
	// limit, if positive, is how many bytes are enough.
	limit int64
	// complete says that a missing resource would matter.
	complete bool
	// take consumes the state. It may be called again with another copy.
	take func(io.Reader) error
}

// Read returns an environment's state, or nil if it has none. It creates nothing.
func (b *Backend) Read(ctx context.Context, name string, depth state.Depth) (*state.Snapshot, error) {
	var snapshot *state.Snapshot
	r := reading{complete: depth == state.Whole, take: func(r io.Reader) (err error) {
		snapshot, err = state.Decode(r, depth)
		return err
	}}
	if depth == state.Head {
		r.limit = state.HeadSize
	}
	if found, err := b.read(ctx, b.Workspace(name), r); !found {
		return nil, err
	}
	return snapshot, nil
}

// Fetch is Read with a copy of the whole state in file. It refuses a state that is damaged anywhere.
func (b *Backend) Fetch(ctx context.Context, name string, depth state.Depth, file string) (*state.Snapshot, error) {
	var snapshot *state.Snapshot
	found, err := b.read(ctx, b.Workspace(name), reading{complete: true, take: func(r io.Reader) (err error) {
		snapshot, err = verifyInto(file, r, depth)
		return err
	}})
	if !found {
		_ = os.Remove(file) // there may be none
		return nil, err
	}
	return snapshot, nil
}

func verifyInto(file string, r io.Reader, depth state.Depth) (snapshot *state.Snapshot, err error) {
	err = intoFile(file, r, func(r io.Reader) (err error) {
		snapshot, err = state.Verify(r, depth)
		return err
	})
	return snapshot, err
}

// intoFile copies all of r to file, showing it to peek on the way.
func intoFile(file string, r io.Reader, peek func(io.Reader) error) error {
	return files.Write(file, files.Private, func(out io.Writer) error {
		if err := peek(io.TeeReader(r, out)); err != nil {
			return err
		}
		_, err := io.Copy(out, r)
		return err
	})
}

func (b *Backend) read(ctx context.Context, workspace string, r reading) (found bool, err error) {
	var directErr error
	if reader := b.directReader(); reader != nil {
		if found, directErr = b.readDirect(ctx, reader, workspace, r); directErr == nil {
			return found, nil
		}
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if directErr != nil {
		b.NoteEngineRead(directErr)
	}

	reader, name := b.forReading(workspace)
	if found, err = reader.readThroughEngine(ctx, name, r); found {
		b.exists[workspace] = true
	}
	// Terraform takes an encrypted state for a damaged one.
	if errors.Is(directErr, state.ErrEncrypted) && diagnose.KindOf(err) == diagnose.CorruptState {
		return false, &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is encrypted, which only OpenTofu can read", b.Labels.Of(workspace)),
			Advice:  "Set `engine: opentofu`, and TF_ENCRYPTION in `source.env`.",
		}
	}
	return found, err
}

// readDirect gives only answers that the engine would give too.
func (b *Backend) readDirect(ctx context.Context, reader *direct.Reader, workspace string, r reading) (found bool, err error) {
	body, err := reader.Read(ctx, workspace, r.limit)
	if errors.Is(err, direct.ErrAbsent) {
		b.exists[workspace] = false
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer body.Close()
	b.exists[workspace] = true
	err = r.take(bufio.NewReaderSize(body, 32<<10))
	if errors.Is(err, state.ErrEmpty) && !b.traits().emptyIsDamaged {
		return false, nil
	}
	return err == nil, err
}

func (b *Backend) directReader() *direct.Reader {
	if b.direct != nil || b.directDeclined {
		return b.direct
	}
	var err error
	switch {
	case !b.Direct:
		err = errors.New("direct_read is false")
	case len(b.Env.BackendFlags()) > 0:
		err = errors.New("TF_CLI_ARGS holds -backend-config")
	case b.Encrypted():
		err = errors.New("state encryption is configured")
	default:
		b.direct, err = direct.Open(direct.Config{Type: b.Type, Settings: b.Settings, Env: b.Env, Dir: b.ModuleDir})
	}
	if err != nil {
		b.directDeclined = true
		b.NoteEngineRead(err)
	}
	return b.direct
}
