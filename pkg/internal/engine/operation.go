package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/pkg/internal/diagnose"
)

// Mode is what a plan aims at.
type Mode int

// The engine's planning modes.
const (
	Normal Mode = iota
	Destroy
	RefreshOnly
)

// Operation is one plan or apply. Nil fields are left to TF_CLI_ARGS* and the defaults.
type Operation struct {
	Mode        Mode
	VarFiles    []string
	Targets     []string
	Replace     []string
	Refresh     *bool
	Parallelism *int
	NoLock      bool
	// Immediate marks a plan and an apply that together stand for one apply or
	// destroy, and therefore share that command's TF_CLI_ARGS_*.
	Immediate bool
	// StateFile is for a plan that was made against a local state elsewhere.
	StateFile string
	// TextFile, if set, receives the engine's text for a plan, unredacted.
	TextFile string
}

func (op Operation) command() string {
	if op.Mode == Destroy {
		return "destroy"
	}
	return "apply"
}

// env lets a destroy finish although an output refers to something already gone.
func (op Operation) env(user map[string]string) map[string]string {
	if _, set := user["TF_WARN_OUTPUT_ERRORS"]; op.Mode == Destroy && !set {
		return map[string]string{"TF_WARN_OUTPUT_ERRORS": "1"}
	}
	return nil
}

// option is one that both plan and apply take.
type option interface {
	tfexec.PlanOption
	tfexec.ApplyOption
}

func (op Operation) options(t tuning, wait string) []option {
	all := []option{tfexec.Lock(t.lock), tfexec.LockTimeout(wait), tfexec.Parallelism(t.parallelism), tfexec.Refresh(t.refresh || op.Mode == RefreshOnly)}
	for _, file := range op.VarFiles {
		all = append(all, tfexec.VarFile(file))
	}
	for _, address := range op.Targets {
		all = append(all, tfexec.Target(address))
	}
	for _, address := range op.Replace {
		all = append(all, tfexec.Replace(address))
	}
	if op.Mode == RefreshOnly {
		all = append(all, tfexec.RefreshOnly(true))
	}
	return all
}

func optionsAs[T any](options []option, more ...T) []T {
	for _, o := range options {
		if converted, ok := o.(T); ok {
			more = append(more, converted)
		}
	}
	return more
}

// Supports explains an operation that the engine is too old for.
func (e *Engine) Supports(op Operation) error {
	switch {
	case op.Mode == RefreshOnly && !e.AtLeast("0.15.4"):
		return &diagnose.Problem{Summary: "`action: refresh` needs Terraform 0.15.4 or later, not " + e.name(), Advice: "Raise `engine_version`."}
	case len(op.Replace) > 0 && !e.AtLeast("0.15.2"):
		return &diagnose.Problem{Summary: "`replace` needs Terraform 0.15.2 or later, not " + e.name(), Advice: "Raise `engine_version`."}
	}
	return nil
}

// WhyNoImportBlocks says why a plan would not make the imports in import blocks, or is empty if it would.
func (e *Engine) WhyNoImportBlocks(op Operation) string {
	user := userFlags(e.Env, "plan")
	switch {
	case !e.AtLeast("1.5"):
		return e.name() + " has no import blocks"
	case op.Mode != Normal, user.boolean("destroy", false), user.boolean("refresh-only", false):
		return "only a plan for an apply can hold them"
	}
	return ""
}

// FailsOnChanges reports whether TF_CLI_ARGS* asks for a plan with changes to fail.
// terraform-exec always passes that flag, and takes the failure for a success.
func (e *Engine) FailsOnChanges() bool {
	return userFlags(e.Env, "plan").boolean("detailed-exitcode", false)
}

// WritePlan writes a plan to file, and reports whether it changes anything.
func (e *Engine) WritePlan(ctx context.Context, op Operation, file string) (changes bool, err error) {
	t := e.tune("plan", op)
	if op.Immediate {
		t = e.tune(op.command(), op)
		t.rest = t.rest.without("auto-approve", "backup", "state-out")
	}
	c := command{name: "plan", visible: true, args: t.rest.words(), env: op.env(e.Env)}
	err = e.patiently(ctx, t.lockTimeout, func(wait string) (err error) {
		if op.TextFile != "" {
			text := newPlanText(op.TextFile)
			defer func() {
				if failed := text.close(); err == nil {
					err = failed
				}
			}()
			c.capture = text
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		_, err = e.run(ctx, c, func(ctx context.Context) (err error) {
			changes, err = e.tf.Plan(ctx, optionsAs[tfexec.PlanOption](op.options(t, wait), tfexec.Out(file), tfexec.Destroy(op.Mode == Destroy))...)
			// terraform-exec takes status 2 for "has changes", but a fatal signal gives 2 as well.
			if _, missing := os.Stat(file); changes && missing != nil {
				return exitStatus(2)
			}
			return err
		})
		return err
	})
	return changes, err
}

// Apply plans and applies in one run. It returns the engine's count of what it did.
func (e *Engine) Apply(ctx context.Context, op Operation) (string, error) {
	t := e.tune(op.command(), op)
	return e.change(ctx, command{name: op.command(), args: t.rest.words(), env: op.env(e.Env)}, t, func(ctx context.Context, wait string) error {
		if op.Mode == Destroy {
			return e.tf.Destroy(ctx, optionsAs[tfexec.DestroyOption](op.options(t, wait))...)
		}
		return e.tf.Apply(ctx, optionsAs[tfexec.ApplyOption](op.options(t, wait))...)
	})
}

// ApplyPlan applies a plan file. op's variables must not contradict it.
func (e *Engine) ApplyPlan(ctx context.Context, op Operation, file string) (string, error) {
	t := e.tune("apply", op)
	if op.Immediate {
		t = e.tune(op.command(), op)
	}
	t.refresh = true
	c := command{name: "apply", args: e.besidePlan(t.rest, op).words(), env: op.env(e.Env)}
	counts, err := e.change(ctx, c, t, func(ctx context.Context, wait string) error {
		options := optionsAs[tfexec.ApplyOption](Operation{VarFiles: op.VarFiles}.options(t, wait), tfexec.DirOrPlan(file))
		if op.StateFile != "" {
			options = append(options, tfexec.State(op.StateFile), tfexec.StateOut(op.StateFile)) //nolint:staticcheck // the only way to redirect such a plan
		}
		return e.tf.Apply(ctx, options...)
	})
	for _, failure := range diagnose.Failures(err) {
		failure.Command = op.command() // to the user, applying a plan to destroy is a destroy
	}
	return counts, err
}

// ComparesVariables reports whether the engine refuses a plan file when any
// source gives a variable another value, even a source that planning overrode.
// Earlier releases of OpenTofu refuse any variable beside a plan file.
func (e *Engine) ComparesVariables() bool { return e.OpenTofu() && e.AtLeast("1.11") }

// besidePlan drops the user's flags that shape a plan, except the variables that the apply needs again.
func (e *Engine) besidePlan(user flags, op Operation) flags {
	return slices.DeleteFunc(slices.Clone(user), func(f flag) bool {
		if (f.name == "var" || f.name == "var-file") && op.Immediate && e.ComparesVariables() {
			return false
		}
		if name, _, _ := strings.Cut(f.value, "="); f.name == "var" {
			return !slices.Contains(e.EphemeralVariables, name)
		}
		return slices.Contains(planning, f.name)
	})
}

func (e *Engine) change(ctx context.Context, c command, t tuning, call func(ctx context.Context, wait string) error) (counts string, err error) {
	c.visible = true
	err = e.patiently(ctx, t.lockTimeout, func(wait string) error {
		out, err := e.run(ctx, c, func(ctx context.Context) error { return call(ctx, wait) })
		if out != nil {
			counts = out.counts
		}
		return e.keepDump(out, err)
	})
	return counts, err
}
