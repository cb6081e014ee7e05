package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/internal/files"
	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// recovery writes a state that the engine could not.
type recovery struct {
	*Backend
	name   string
	engine toolchain.Engine
	// before is the state at which the run began.
	before  *state.Snapshot
	unsaved engine.Unsaved
	// text is the unsaved state, decrypted as push requires.
	text     []byte
	snapshot *state.Snapshot
	// own is this put's lock, as last seen.
	own *diagnose.Lock
	// first is the backend's state when it first answered again.
	first *state.Snapshot
	// stored is the backend's state, as last seen.
	stored *state.Snapshot
	// overtaken is set once the backend turns out to hold another run's work.
	overtaken bool
}

func (b *Backend) recover(ctx context.Context, name string, before *state.Snapshot, unsaved engine.Unsaved) error {
	setup, _ := b.firstEngine(ctx) // a put has one engine, which has just run
	b.Log.Warnf("the engine could not write the state. Trying again for up to %s.", buildlog.Duration(b.RecoveryTime()))
	r := recovery{Backend: b, name: name, engine: setup.Release, before: before, unsaved: unsaved, stored: before}
	if err := b.Retry(ctx, "Saving the state", b.RecoveryTime(), r.attempt); err != nil {
		return r.giveUp(err)
	}
	b.Log.Printf("The state is saved and was read back.")
	_ = os.Remove(unsaved.File) // there may be none
	return nil
}

// load decodes the unsaved state, unless an earlier attempt has.
func (r *recovery) load(ctx context.Context) (err error) {
	if r.snapshot != nil {
		return nil
	}
	if r.snapshot, r.text, err = r.Decode(ctx, r.unsaved.Text); r.snapshot == nil {
		return cmp.Or(err, state.ErrEmpty)
	}
	if r.engine.Features().CountsErroredWrite && r.unsaved.File != "" {
		r.snapshot.Serial = max(r.snapshot.Serial, 1) - 1
	}
	return nil
}

// Decode returns the state in text, and its text in clear. Only an encrypted one needs an engine and a file.
func (a Access) Decode(ctx context.Context, text []byte) (*state.Snapshot, []byte, error) {
	snapshot, err := state.Decode(bytes.NewReader(text), state.Whole)
	if !errors.Is(err, state.ErrEncrypted) {
		return snapshot, text, err
	}
	a.Disk.makeRoom(len(text), a.Log)
	file, err := files.WriteTemp(a.Disk.workDir(), "encrypted-*.tfstate", text)
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(file)
	local := New(Local(file), a)
	defer local.Close()
	return local.whole(ctx, Default)
}

// whole returns an environment's state and its text.
func (b *Backend) whole(ctx context.Context, name string) (snapshot *state.Snapshot, text []byte, err error) {
	found, err := b.read(ctx, b.Workspace(name), reading{complete: true, take: func(r io.Reader) (err error) {
		if text, err = io.ReadAll(r); err == nil {
			snapshot, err = state.Decode(bytes.NewReader(text), state.Whole)
		}
		return err
	}})
	if !found {
		return nil, nil, err
	}
	return snapshot, text, nil
}

func (r *recovery) attempt(ctx context.Context) error {
	r.Disk.makeRoom(len(r.unsaved.Text), r.Log)
	if err := r.load(ctx); err != nil {
		return err
	}
	own, err := r.ownLock(ctx, r.Workspace(r.name))
	if err != nil && !errors.Is(err, errByHand) { // under a lock that may be anyone's, the push fails by itself
		return err
	}
	r.own = own
	current, text, err := r.whole(ctx, r.name)
	if err != nil || state.SameContent(r.text, text) { // an earlier write arrived, and only its reply was lost
		return err
	}
	r.stored = current
	if err := r.mayReplace(current); err != nil {
		r.overtaken = true
		return backoff.Permanent(err)
	}
	if err := r.push(ctx, current); diagnose.KindOf(err) == diagnose.TooLarge {
		return backoff.Permanent(err)
	} else if err != nil {
		return err
	}
	if current, err = r.Read(ctx, r.name, state.Whole); err != nil {
		return err
	}
	return errors.Join(state.SameObjects(r.snapshot, current), state.SameOutputs(r.snapshot, current))
}

func (r *recovery) mayReplace(current *state.Snapshot) error {
	if err := state.Supersedes(r.snapshot, r.before, current); err != nil || r.own != nil || current == nil {
		return err // while our own lock stands, it keeps rivals out
	}
	if r.first = cmp.Or(r.first, current); r.first.Serial != current.Serial {
		return fmt.Errorf("another run has since written serial %d", current.Serial)
	}
	return state.OnTheWay(r.snapshot, r.before, current)
}

// push offers the state as the one right after current. The engine's own check
// of the serial, under the lock, then refuses it if a rival has just got in between.
func (r *recovery) push(ctx context.Context, current *state.Snapshot) error {
	text := r.text
	if current != nil {
		text = state.WithSerial(text, current.Serial+1)
	}
	b, workspace := r.Backend, r.Workspace(r.name)
	if r.own != nil {
		b, workspace = b.alias(workspace)
	}
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	return r.record(s.PushText(ctx, workspace, text, r.own))
}

// giveUp keeps the state, and says how to finish by hand.
func (r *recovery) giveUp(cause error) error {
	workspace := r.Workspace(r.name)
	problem, kept := r.Rescue(Rescue{
		Name: r.name, Unsaved: r.unsaved, Why: diagnose.Explain(cause, false, r.Labels.Situation(workspace)).Summary,
		Snapshot: r.snapshot, Stored: r.stored, Steps: r.stepsByHand(),
	})
	if !kept && len(r.lockWindows) > 0 { // otherwise the steps deal with the lock
		return errors.Join(problem, r.lockLeft(workspace, r.own))
	}
	return problem
}

// stepsByHand says how to push ./errored.tfstate.
func (r *recovery) stepsByHand() string {
	tool := r.engine.Kind.Binary()
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	encrypted := r.Encrypted()
	if encrypted {
		say("Add your encryption settings: only a decrypted file can be pushed.")
	}
	say("With `env` exported and `backend_config` in backend.hcl, once the backend works:")
	if encrypted {
		say("  mv errored.tfstate terraform.tfstate && %s state pull > errored.tfstate && rm terraform.tfstate", tool)
	}
	say("  echo %s > backend.tf.json", shell.QuoteIfNeeded(r.jsonBlock()))
	if r.traits().cloudBlock {
		say("  %s init", tool)
	} else {
		say("  %s init -backend-config=backend.hcl", tool)
	}
	if workspace := r.Workspace(r.name); workspace != Default {
		say("  %s workspace select %s", tool, shell.QuoteIfNeeded(workspace))
	}
	if r.own != nil {
		say("  %s force-unlock -force %s", tool, shell.QuoteIfNeeded(r.own.ID))
	}
	say("  %s state push errored.tfstate", tool)
	if r.own == nil {
		host, _ := os.Hostname() // without it, the lock's time tells
		say("If the push meets this put's lock (Who: ...@%s), run `%s force-unlock -force ID` and push again.", host, tool)
	}
	if r.overtaken {
		say("Before the push, merge the backend's state (`%s state pull`) into the file by hand.", tool)
	} else {
		say("If another run has written since, merge the two by hand; never force the push.")
	}
	return strings.Join(lines, "\n")
}
