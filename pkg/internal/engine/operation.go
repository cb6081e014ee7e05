package engine

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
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
	// Ephemeral names the variables that a plan file does not keep.
	Ephemeral []string
	// RepeatVariables gives the apply of a plan file all the user's -var and -var-file, and not only a -var for one of those.
	RepeatVariables bool
	// StateFile is for a plan that was made against a local state elsewhere.
	StateFile string
	// TextFile, if set, receives the engine's text for a plan, unredacted.
	TextFile string
}

// commandName is the command that would make this change in one run.
func (op Operation) commandName() string {
	if op.Mode == Destroy {
		return "destroy"
	}
	return "apply"
}

// operationCommand returns the run of a plan or an apply.
func (e *Engine) operationCommand(name string, flags environ.Flags, op Operation) command {
	c := e.command(name, flags).shown()
	// This lets a destroy finish although an output refers to something already gone.
	if op.Mode == Destroy && !c.env.Has("TF_WARN_OUTPUT_ERRORS") {
		c.env = c.env.Set("TF_WARN_OUTPUT_ERRORS", "1")
	}
	return c
}

// option is one that both plan and apply take.
type option interface {
	tfexec.PlanOption
	tfexec.ApplyOption
}

func (op Operation) options(flags runFlags, wait time.Duration) []option {
	all := []option{
		tfexec.Lock(flags.lock), tfexec.LockTimeout(wait.String()),
		tfexec.Parallelism(flags.parallelism), tfexec.Refresh(flags.refresh || op.Mode == RefreshOnly),
	}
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

// optionsAs returns more, followed by the options that one command of terraform-exec takes.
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
	case op.Mode == RefreshOnly && !e.Features.RefreshOnly:
		return &diagnose.Problem{Summary: "`action: refresh` needs Terraform 0.15.4 or later, not " + e.name(), Advice: "Raise `engine_version`."}
	case len(op.Replace) > 0 && !e.Features.Replace:
		return &diagnose.Problem{Summary: "`replace` needs Terraform 0.15.2 or later, not " + e.name(), Advice: "Raise `engine_version`."}
	}
	return nil
}

// WhyNoImportBlocks says why a plan would not make the imports in import blocks, or is empty if it would.
func (e *Engine) WhyNoImportBlocks(op Operation) string {
	user := e.Env.Flags("plan")
	switch {
	case !e.Features.ImportBlocks:
		return e.name() + " has no import blocks"
	case op.Mode != Normal, user.Bool("destroy", false), user.Bool("refresh-only", false):
		return "only a plan for an apply can hold them"
	}
	return ""
}

// WritePlan writes a plan to file, and reports whether it changes anything.
func (e *Engine) WritePlan(ctx context.Context, op Operation, file string) (changes bool, result Result) {
	flags := e.planFlags(op)
	result = e.waitForLock(ctx, flags, func(wait time.Duration) Result {
		if err := files.Remove(file); err != nil {
			return Result{Err: err}
		}
		plan := func(ctx context.Context) (err error) {
			options := optionsAs[tfexec.PlanOption](op.options(flags, wait), tfexec.Out(file), tfexec.Destroy(op.Mode == Destroy))
			changes, err = e.tf.Plan(ctx, options...)
			// terraform-exec takes status 2 for "has changes", but a fatal signal gives 2 as well.
			if _, missing := os.Stat(file); changes && missing != nil {
				return exitStatus(2)
			}
			return err
		}
		c := e.operationCommand("plan", flags.rest, op)
		if op.TextFile == "" {
			return e.run(ctx, c, plan)
		}
		text := newPlanText(op.TextFile)
		c.capture = text
		result := e.run(ctx, c, plan)
		return result.Ending(cmp.Or(result.Err, text.close()))
	})
	return changes, result
}

// Apply plans and applies in one run.
func (e *Engine) Apply(ctx context.Context, op Operation) Result {
	flags := e.flagsFor(op.commandName(), op)
	c := e.operationCommand(op.commandName(), flags.rest, op)
	return e.runApply(ctx, c, flags, func(ctx context.Context, wait time.Duration) error {
		if op.Mode == Destroy {
			return e.tf.Destroy(ctx, optionsAs[tfexec.DestroyOption](op.options(flags, wait))...)
		}
		return e.tf.Apply(ctx, optionsAs[tfexec.ApplyOption](op.options(flags, wait))...)
	})
}

// ApplyPlan applies a plan file. op's variables must not contradict it, and reach the engine only if it can use them.
func (e *Engine) ApplyPlan(ctx context.Context, op Operation, file string) Result {
	flags := e.flagsFor("apply", op)
	if op.Immediate {
		flags = e.flagsFor(op.commandName(), op)
	}
	flags.refresh = true // the engine refuses -refresh=false beside a plan file
	c := e.operationCommand("apply", e.flagsBesidePlan(flags.rest, op), op)
	result := e.runApply(ctx, c, flags, func(ctx context.Context, wait time.Duration) error {
		var beside Operation
		switch {
		case e.Features.VariablesBesidePlan:
			beside.VarFiles = op.VarFiles
		case e.Features.AutoLoadsBesidePlan:
			withdraw, err := module.OfferVariables(e.dir, op.VarFiles)
			defer withdraw()
			if err != nil {
				return err
			}
		}
		options := optionsAs[tfexec.ApplyOption](beside.options(flags, wait), tfexec.DirOrPlan(file))
		if op.StateFile != "" {
			options = append(options, tfexec.State(op.StateFile), tfexec.StateOut(op.StateFile)) //nolint:staticcheck // the only way to redirect such a plan
		}
		return e.tf.Apply(ctx, options...)
	})
	if failure := result.Failure(); failure != nil {
		failure.Command = op.commandName() // to the user, applying a plan to destroy is a destroy
	}
	return result
}

func (e *Engine) runApply(ctx context.Context, c command, flags runFlags, call func(context.Context, time.Duration) error) Result {
	c.writesState = true
	return e.waitForLock(ctx, flags, func(wait time.Duration) Result {
		result := e.run(ctx, c, func(ctx context.Context) error { return call(ctx, wait) })
		result.Progress.Hidden = flags.hidesProgress()
		if failure := result.Failure(); failure != nil {
			result.ApplyRan = failure.Kind() != diagnose.LockHeld && failure.Kind() != diagnose.StalePlan
			result.ApplyFinished = failure.OnlySaving() && e.Features.ReportsEveryError
		} else if result.Err == nil {
			result.ApplyRan, result.ApplyFinished = true, true
		}
		return result
	})
}
