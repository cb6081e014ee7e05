package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"

	"terraform-resource/pkg/internal/diagnose"
)

// flag is one of the user's flags, with its value if it has one.
type flag struct {
	name, value string
	hasValue    bool
}

// flags are the contents of TF_CLI_ARGS and TF_CLI_ARGS_<command>.
type flags []flag

// takesValue lists the flags whose value may be the next word.
var takesValue = []string{
	"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "parallelism", "lock-timeout",
	"backend-config", "plugin-dir", "lockfile", "state", "state-out", "backup", "out",
}

// planning flags shape a plan, and have no place beside a plan file.
var planning = []string{"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "destroy", "refresh-only"}

func parseFlags(text string) (flags, error) {
	words, err := shellwords.Parse(text)
	var all flags
	for i := 0; i < len(words); i++ {
		var f flag
		f.name, f.value, f.hasValue = strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !strings.HasPrefix(words[i], "-") {
			f = flag{value: words[i]}
		} else if !f.hasValue && slices.Contains(takesValue, f.name) && i+1 < len(words) {
			i++
			f.value, f.hasValue = words[i], true
		}
		all = append(all, f)
	}
	return all, err
}

// CheckEnv explains variables in env that would fail or mislead a run.
func CheckEnv(env map[string]string) error {
	var faults []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !strings.HasPrefix(name, "TF_CLI_ARGS") {
			continue
		}
		parsed, err := parseFlags(env[name])
		if err != nil {
			faults = append(faults, fmt.Sprintf("env.%s is not a valid command line; check its quotes", name))
		}
		for _, f := range parsed {
			if !f.valid() {
				faults = append(faults, fmt.Sprintf("env.%s has a wrong value for -%s", name, f.name))
			}
		}
	}
	if len(faults) > 0 {
		return &diagnose.Problem{Summary: "the request is not valid", Details: faults}
	}
	return nil
}

func (f flag) valid() bool {
	var err error
	switch {
	case f.name == "parallelism":
		_, err = strconv.Atoi(f.value)
	case f.name == "lock-timeout":
		_, err = time.ParseDuration(f.value)
	case f.hasValue && slices.Contains([]string{"lock", "refresh", "upgrade"}, f.name):
		_, err = strconv.ParseBool(f.value)
	}
	return err == nil
}

// userFlags returns the flags for a command. CheckEnv has seen that they parse.
func userFlags(env map[string]string, command string) flags {
	general, _ := parseFlags(env["TF_CLI_ARGS"])
	specific, _ := parseFlags(env["TF_CLI_ARGS_"+command])
	return append(specific, general...) // the order in which the engine sees them
}

// BackendFlags returns the -backend-config flags of TF_CLI_ARGS_init, which every init needs.
func BackendFlags(env map[string]string) []string {
	return slices.DeleteFunc(userFlags(env, "init"), func(f flag) bool { return f.name != "backend-config" }).words()
}

func (fs flags) words() []string {
	var words []string
	for _, f := range fs {
		switch {
		case f.name == "":
			words = append(words, f.value)
		case f.hasValue:
			words = append(words, "-"+f.name+"="+f.value)
		default:
			words = append(words, "-"+f.name)
		}
	}
	return words
}

func (fs flags) without(names ...string) flags {
	return slices.DeleteFunc(slices.Clone(fs), func(f flag) bool { return slices.Contains(names, f.name) })
}

func (fs flags) last(name string) (flag, bool) {
	for _, f := range slices.Backward(fs) {
		if f.name == name {
			return f, true
		}
	}
	return flag{}, false
}

func (fs flags) boolean(name string, otherwise bool) bool {
	f, ok := fs.last(name)
	if !ok {
		return otherwise
	}
	on, _ := strconv.ParseBool(f.value)
	return on || !f.hasValue
}

// tuning holds the flags that terraform-exec always passes, and that would
// therefore beat the user's own unless they are turned into options.
type tuning struct {
	refresh, lock bool
	parallelism   int
	lockTimeout   time.Duration
	// rest are the user's other flags.
	rest flags
}

// tune settles each flag: a pipeline key wins over TF_CLI_ARGS*, and that over the default.
func (e *Engine) tune(command string, op Operation) tuning {
	user := userFlags(e.Env, command)
	t := tuning{
		refresh: user.boolean("refresh", true), lock: user.boolean("lock", true) && !op.NoLock,
		parallelism: 10, lockTimeout: DefaultLockTimeout,
		rest: user.without("refresh", "lock", "parallelism", "lock-timeout"),
	}
	if f, ok := user.last("parallelism"); ok {
		t.parallelism, _ = strconv.Atoi(f.value)
	}
	if f, ok := user.last("lock-timeout"); ok {
		t.lockTimeout, _ = time.ParseDuration(f.value)
	}
	if op.Refresh != nil {
		t.refresh = *op.Refresh
	}
	if op.Parallelism != nil && *op.Parallelism > 0 {
		t.parallelism = *op.Parallelism
	}
	if e.LockTimeout != nil {
		t.lockTimeout = *e.LockTimeout
	}
	return t
}
