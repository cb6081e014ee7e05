package store

import (
	"context"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/store/backend"
)

// plansApart is a store whose plans are in a backend of their own, which other roots may share.
type plansApart struct {
	Store
	plans workspaces
	// fingerprint tells an environment's state from that of every other root.
	fingerprint func(name string) string
	placeInFile bool
}

func withPlanBackend(states Store, s config.State, access backend.Access) Store {
	fingerprint := func(name string) string {
		if s.Storage != nil {
			return backend.Digest(states.Location(), name)
		}
		return backend.Of(s).Fingerprint(name, access.Env)
	}
	plans := backend.New(backend.Of(s.PlanBackend()), forPlans(access))
	namesFile := func(flag environ.Flag) bool { return !strings.Contains(flag.Value, "=") }
	return plansApart{states, workspaces{plans}, fingerprint, slices.ContainsFunc(access.Env.BackendFlags(), namesFile)}
}

// forPlans takes the user's flags out of an access, since a -backend-config among them is for the state's backend.
func forPlans(access backend.Access) backend.Access {
	engines := access.Engines
	access.Env = access.Env.WithOnlyFlags("", nil)
	access.Engines = func(ctx context.Context) iter.Seq2[engine.Setup, error] {
		return func(yield func(engine.Setup, error) bool) {
			for setup, err := range engines(ctx) {
				setup.Env = setup.Env.WithOnlyFlags("", nil)
				if !yield(setup, err) {
					return
				}
			}
		}
	}
	var once sync.Once
	access.NoteEngineRead = func(reason error) {
		once.Do(func() { access.Log.Printf("Reading plans through the engine: %s.", withPlanKeys(reason.Error())) })
	}
	return access
}

func (p plansApart) Using(access backend.Access) Store {
	p.Store, p.plans = p.Store.Using(access), workspaces{p.plans.Backend.Using(forPlans(access))}
	return p
}

func (p plansApart) Close() {
	p.Store.Close()
	p.plans.Close()
}

// Accepts refuses a state whose place is in a file that only the engine reads, since roots that differ in no more would pass for one.
func (p plansApart) Accepts(name string) error {
	if !p.placeInFile {
		return p.Store.Accepts(name)
	}
	return &diagnose.Problem{
		Summary: "`plan_backend_type` needs to know where the state is, but -backend-config in TF_CLI_ARGS* names a file",
		Advice:  "Name that file under `backend_config_files` instead.",
	}
}

func (p plansApart) PlanID(environment, name string) saved.ID {
	return saved.ID{Environment: environment, Name: name, State: p.fingerprint(environment)}
}

func (p plansApart) FetchPlan(ctx context.Context, id saved.ID, file string) (bool, error) {
	found, err := p.plans.FetchPlan(ctx, id, file)
	return found, p.explain(ctx, id, err)
}

func (p plansApart) CanSavePlan(ctx context.Context, id saved.ID) error {
	return p.explain(ctx, id, p.plans.CanSavePlan(ctx, id))
}

func (p plansApart) SavePlan(ctx context.Context, id saved.ID, planFile saved.Source, encode func(io.Writer) error) error {
	return p.explain(ctx, id, p.plans.SavePlan(ctx, id, planFile, encode))
}

func (p plansApart) RemovePlan(ctx context.Context, id saved.ID) (bool, error) {
	removed, err := p.plans.RemovePlan(ctx, id)
	return removed, p.explain(ctx, id, err)
}

func (p plansApart) NamedPlans(ctx context.Context, unnamed saved.ID) ([]saved.Label, error) {
	labels, err := p.plans.NamedPlans(ctx, unnamed)
	return labels, p.explain(ctx, unnamed, err)
}

// Unlock also serves a plan's workspace, since the step that a failed put prints names that as its environment.
func (p plansApart) Unlock(ctx context.Context, name, id string) (bool, error) {
	if _, mayHoldPlan := saved.EnvironmentOf(name); mayHoldPlan && p.plans.Accepts(name) == nil {
		removed, err := p.plans.Unlock(ctx, name, id)
		if removed || err != nil || p.Accepts(name) != nil {
			return removed, err
		}
	}
	return p.Store.Unlock(ctx, name, id)
}

// explain makes the advice for a failure of the plan backend name that backend's keys.
func (p plansApart) explain(ctx context.Context, id saved.ID, err error) error {
	if err == nil || ctx.Err() != nil || diagnose.KindOf(err).Died() {
		return err
	}
	problem := diagnose.Explain(err, false, diagnose.Situation{EnvName: id.Workspace()})
	problem.Summary, problem.Advice = withPlanKeys(problem.Summary), withPlanKeys(problem.Advice)
	for i, detail := range problem.Details {
		problem.Details[i] = withPlanKeys(detail)
	}
	return problem
}

var stateKey = lazy.Regexp(`\bbackend_(config|type)\b`)

func withPlanKeys(text string) string { return stateKey().ReplaceAllString(text, "plan_$0") }
