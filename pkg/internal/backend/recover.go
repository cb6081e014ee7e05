package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// recovery writes a state that the engine could not.
type recovery struct {
	*Backend
	env string
	run Run
	// text is the unsaved state, decrypted as push requires.
	text     []byte
	snapshot *state.Snapshot
	// own is this put's lock, as last seen.
	own *diagnose.Lock
	// first is the backend's state when it first answered again.
	first *state.Snapshot
	// overtaken is set once the backend turns out to hold another run's work.
	overtaken bool
}

func (b *Backend) recover(ctx context.Context, env string, run Run) error {
	b.Log.Warnf("the engine could not write the state. Trying again for up to %s.", buildlog.Duration(b.RecoveryTime()))
	r := recovery{Backend: b, env: env, run: run}
	err := r.load(ctx)
	if err == nil {
		err = b.Persist(ctx, "Saving the state", b.RecoveryTime(), func() error { return r.attempt(ctx) })
	}
	if err != nil {
		return r.giveUp(err)
	}
	b.Log.Printf("The state is saved and was read back.")
	return os.Remove(run.Unsaved)
}

func (r *recovery) load(ctx context.Context) (err error) {
	local := New(Local(r.run.Unsaved), r.Surroundings)
	defer local.Close()
	if r.snapshot, r.text, err = local.whole(ctx, Default); r.snapshot == nil {
		return cmp.Or(err, errors.New("the engine's file is empty"))
	}
	// From 1.7, OpenTofu counts writing that file as one more change.
	if e := r.run.Engine; e.OpenTofu() && e.AtLeast("1.7") && r.run.Unsaved == e.UnsavedState() {
		r.snapshot.Serial = max(r.snapshot.Serial, 1) - 1
	}
	return nil
}

// whole returns an environment's state and its text.
func (b *Backend) whole(ctx context.Context, env string) (*state.Snapshot, []byte, error) {
	file, err := b.tempFile("whole-*.tfstate")
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(file)
	snapshot, err := b.Fetch(ctx, env, state.Whole, file)
	if snapshot == nil {
		return nil, nil, err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, nil, err
	}
	return snapshot, text, nil
}

func (r *recovery) attempt(ctx context.Context) error {
	own, err := r.ownLock(ctx, r.workspace(r.env))
	if err != nil && !errors.Is(err, errByHand) { // under a lock that may be anyone's, the push fails by itself
		return err
	}
	r.own = own
	current, text, err := r.whole(ctx, r.env)
	if err != nil || state.SameContent(r.text, text) { // an earlier write arrived, and only its reply was lost
		return err
	}
	if err := r.mayReplace(current); err != nil {
		r.overtaken = true
		return backoff.Permanent(err)
	}
	if err := r.push(ctx, current); err != nil {
		return err
	}
	if current, err = r.Read(ctx, r.env, state.Whole); err != nil {
		return err
	}
	return errors.Join(state.SameObjects(r.snapshot, current), state.SameOutputs(r.snapshot, current))
}

func (r *recovery) mayReplace(current *state.Snapshot) error {
	if err := state.Supersedes(r.snapshot, r.run.Start, current); err != nil || r.own != nil || current == nil {
		return err // while our own lock stands, it keeps rivals out
	}
	if r.first = cmp.Or(r.first, current); r.first.Serial != current.Serial {
		return fmt.Errorf("another run has since written serial %d", current.Serial)
	}
	return state.OnTheWay(r.snapshot, r.run.Start, current)
}

// push offers the state as the one right after current. The engine's own check
// of the serial, under the lock, then refuses it if a rival has just got in between.
func (r *recovery) push(ctx context.Context, current *state.Snapshot) error {
	text := r.text
	if current != nil {
		text = state.WithSerial(text, current.Serial+1)
	}
	file := filepath.Join(r.TempDir, "unsaved.tfstate")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return err
	}
	b, workspace := r.Backend, r.workspace(r.env)
	if r.own != nil {
		b, workspace = b.alias(workspace)
	}
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	err = s.Push(ctx, workspace, file, engine.PushOptions{Unlocked: r.own != nil, NoWait: true})
	r.stranded = append(r.stranded, s.Stranded()...)
	return err
}

// giveUp keeps the file, and says how to finish by hand.
func (r *recovery) giveUp(cause error) error {
	workspace := r.workspace(r.env)
	problem := r.Unsaved(r.env, r.run.Unsaved, brief(workspace, cause))
	tool := r.run.Engine.Release.Kind.Binary()
	var steps []string
	if r.Encryption != nil || r.Env["TF_ENCRYPTION"] != "" {
		problem.Advice += "\nAdd your encryption settings: only a decrypted file can be pushed."
		steps = append(steps, "mv errored.tfstate terraform.tfstate && TOOL state pull > errored.tfstate && rm terraform.tfstate")
	}
	block := fmt.Sprintf(`"backend":{%q:{}}`, r.Type)
	if r.Type == "cloud" {
		block = `"cloud":{YOUR_SETTINGS}`
	}
	steps = append(steps, fmt.Sprintf(`echo '{"terraform":{%s}}' > backend.tf.json`, block), "TOOL init -backend-config=backend.hcl")
	if workspace != Default {
		steps = append(steps, "TOOL workspace select '"+workspace+"'")
	}
	host, _ := os.Hostname() // without it, the lock's time tells
	closing := fmt.Sprintf("If the push meets this put's lock (Who: ...@%s), run `%s force-unlock -force ID` and push again.\n", host, tool)
	if r.own != nil {
		steps, closing = append(steps, "TOOL force-unlock -force "+r.own.ID), ""
	}
	steps = append(steps, "TOOL state push errored.tfstate")
	if r.overtaken {
		closing += "Before the push, merge the backend's state (`" + tool + " state pull`) into the file by hand."
	} else {
		closing += "If another run has written since, merge the two by hand; never force the push."
	}
	problem.Advice += "\nWith `env` exported and `backend_config` in backend.hcl, once the backend works:\n  " +
		strings.ReplaceAll(strings.Join(steps, "\n  "), "TOOL ", tool+" ") + "\n" + closing
	return problem
}

// Unsaved keeps the only copy of a state, and starts the advice on how to rescue it.
func (s *Surroundings) Unsaved(env, file, why string) *diagnose.Problem {
	kept, err := s.Keep(file)
	details := []string{why}
	if err != nil {
		details = append(details, err.Error())
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the new state of %q could not be saved", env),
		Details: details,
		Effect:  "Infrastructure may have changed, and the only record of it is in this container. Run no other put first.",
		Advice: fmt.Sprintf("Copy it into an empty directory while the container lasts:\n  fly -t TARGET intercept -b %s -s STEP -- cat %s > errored.tfstate",
			cmp.Or(s.Env["BUILD_ID"], "BUILD_ID"), kept),
		Err: ErrUnsaved,
	}
}
