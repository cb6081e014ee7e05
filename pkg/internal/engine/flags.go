package engine

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-resource/pkg/internal/environ"
)

const (
	defaultLockTimeout = 5 * time.Minute
	defaultParallelism = 10
)

// runFlags are the flags of one plan, apply or import. terraform-exec always
// passes the first four itself, so the user's own count only if we turn them into its options.
type runFlags struct {
	refresh, lock bool
	parallelism   int
	lockTimeout   time.Duration
	// rest are the user's other flags.
	rest environ.Flags
}

func (f runFlags) hidesProgress() bool { return f.rest.Bool("concise", false) }

// flagsFor settles each flag of a command: a pipeline key wins over TF_CLI_ARGS*, and that over the default.
func (e *Engine) flagsFor(command string, op Operation) runFlags {
	user := e.Env.Flags(command)
	flags := runFlags{
		refresh:     user.Bool("refresh", true),
		lock:        user.Bool("lock", true) && !op.NoLock,
		parallelism: defaultParallelism,
		lockTimeout: defaultLockTimeout,
		rest:        user.Without("refresh", "lock", "parallelism", "lock-timeout"),
	}
	// The request was refused if these two do not parse.
	if flag, given := user.Last("parallelism"); given {
		flags.parallelism, _ = strconv.Atoi(flag.Value)
	}
	if flag, given := user.Last("lock-timeout"); given {
		flags.lockTimeout, _ = time.ParseDuration(flag.Value)
	}
	if op.Refresh != nil {
		flags.refresh = *op.Refresh
	}
	if op.Parallelism != nil && *op.Parallelism > 0 {
		flags.parallelism = *op.Parallelism
	}
	if e.LockTimeout != nil {
		flags.lockTimeout = *e.LockTimeout
	}
	return flags
}

// planFlags is flagsFor for the planning of op.
func (e *Engine) planFlags(op Operation) runFlags {
	if !op.Immediate {
		return e.flagsFor("plan", op)
	}
	flags := e.flagsFor(op.commandName(), op)
	flags.rest = flags.rest.Without("auto-approve", "backup", "state-out")
	return flags
}

// lockTimeout is the wait of the commands that have no flag of the user's for it.
func (e *Engine) lockTimeout() time.Duration { return e.flagsFor("apply", Operation{}).lockTimeout }

// planningFlags shape a plan, and have no place beside a plan file.
var planningFlags = []string{"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "destroy", "refresh-only"}

// flagsBesidePlan drops the user's flags that shape a plan, except the variables that the apply needs again.
func (e *Engine) flagsBesidePlan(user environ.Flags, op Operation) environ.Flags {
	return slices.DeleteFunc(slices.Clone(user), func(flag environ.Flag) bool {
		setsVariables := flag.Name == "var" || flag.Name == "var-file"
		if setsVariables && op.RepeatVariables && e.Features.VariablesBesidePlan {
			return false
		}
		if flag.Name == "var" {
			name, _, _ := strings.Cut(flag.Value, "=")
			return !slices.Contains(op.Ephemeral, name)
		}
		return slices.Contains(planningFlags, flag.Name)
	})
}

// VariableFlags returns the user's -var and -var-file for the planning of op.
func (e *Engine) VariableFlags(op Operation) environ.Flags {
	return e.planFlags(op).rest.Named("var", "var-file")
}

// initVariables is earlyVariables for a command that does a part of init's work, or repeats it.
func (e *Engine) initVariables() environ.Flags {
	return e.earlyVariables(e.Env.Flags("init").Named("var", "var-file"))
}

// earlyVariables returns the flags that give every variable to a command which does not plan: the
// user's, and then ours, which win as they do in a plan. Engines that need none refuse these flags.
func (e *Engine) earlyVariables(user environ.Flags) environ.Flags {
	if !e.Features.EarlyVariables {
		return nil
	}
	flags := slices.Clone(user)
	for _, file := range e.EarlyVarFiles {
		flags = append(flags, environ.Valued("var-file", file))
	}
	return flags
}
