package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// Situation is what a diagnosis needs beyond the engine's output.
type Situation struct {
	// EnvName is what the pipeline calls the environment. Workspace may be left out if it is the same.
	EnvName, Workspace string
	// Providers maps the type of each installed provider to its version.
	Providers map[string]string
	// TraceFile holds the whole output of a crash.
	TraceFile string
	// SavedPlan is set if the step applies a plan that an earlier put saved.
	SavedPlan bool
}

func (s Situation) workspace() string { return cmp.Or(s.Workspace, s.EnvName) }

// Explain says what happened and what to do.
func (f *Failure) Explain(s Situation) *Problem {
	_, explain := f.classify()
	problem := explain(f, s)
	problem.Err = f
	return problem
}

type explainer func(f *Failure, s Situation) *Problem

// says gives a fixed text, in which ENGINE, ENV and WORKSPACE stand for the engine, the environment and its workspace.
func says(summary, advice string) explainer {
	return func(f *Failure, s Situation) *Problem {
		fill := strings.NewReplacer("ENGINE", f.Engine, "ENV", fmt.Sprintf("%q", s.EnvName), "WORKSPACE", fmt.Sprintf("%q", s.workspace()))
		return &Problem{Summary: fill.Replace(summary), Advice: fill.Replace(advice)}
	}
}

// ifSavedPlan adds advice for a step that runs a saved plan.
func (explain explainer) ifSavedPlan(advice string) explainer {
	return func(f *Failure, s Situation) *Problem {
		problem := explain(f, s)
		if s.SavedPlan {
			problem.Advice += "\n" + advice
		}
		return problem
	}
}

func explainPlainly(f *Failure, _ Situation) *Problem {
	if strings.TrimSpace(f.Output) == "" && len(f.Structured) == 0 {
		return &Problem{Summary: fmt.Sprintf("%v, with exit status %d and no message", f, f.Status)}
	}
	return &Problem{Summary: f.Error() + "; its error is above"}
}

func explainStalePlan(f *Failure, s Situation) *Problem {
	advice := "Another run wrote it between this put's plan and its apply. Run the put again."
	if s.SavedPlan {
		advice = "Run the plan job again."
	}
	return says("the state of ENV has changed since the plan was made", advice)(f, s)
}

// The engine also quotes the key's line, but that holds the value.
var unknownKey = lazy.Regexp(`(?s)` + inBackendConfig + `.*\n(?:An argument named|Blocks of type) "([\w-]+)"`)

func explainUnknownBackendKey(f *Failure, _ Situation) *Problem {
	problem := &Problem{
		Summary: fmt.Sprintf("`backend_config` has a key that this backend of %s does not know", f.Engine),
		Advice:  "Correct or remove it. Backends gain and lose keys between releases, so it may need another `engine_version`.",
	}
	for _, d := range f.Diagnostics() {
		if match := unknownKey().FindStringSubmatch(d.Detail); match != nil {
			problem.Details = append(problem.Details, "backend_config."+match[1])
		}
	}
	if slices.Contains(problem.Details, "backend_config.role_arn") {
		problem.Advice += "\nFrom Terraform 1.10 on, the s3 backend has no top-level `role_arn`: move it under `assume_role`, with the role's other keys."
	}
	return problem
}

// ForeignLegacyProblem explains a state that only the other engine can migrate.
func ForeignLegacyProblem(envName, engine string) *Problem {
	return &Problem{
		Summary: fmt.Sprintf("the state of %q holds legacy provider addresses that this engine cannot read safely", envName),
		Advice:  fmt.Sprintf("Run one put with `engine: %s`, which migrates them. After that put, either engine works.", engine),
	}
}

// CorruptStateProblem explains a state that nothing can read.
func CorruptStateProblem(envName string) *Problem {
	return &Problem{
		Summary: fmt.Sprintf("the stored state of %q is damaged, or is not a state", envName),
		Advice:  "It was not overwritten, and its content is not shown because it may hold secrets.\nRestore an earlier version of it in the backend. Terraform also says this of a state that OpenTofu has encrypted.",
	}
}
