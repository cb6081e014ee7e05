package environ

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"

	"terraform-resource/internal/shell"
)

// flagsVariable holds flags for every command. With a command's name added, it holds flags for that one.
const flagsVariable = "TF_CLI_ARGS"

// Flag is one of the user's flags. A word that is no flag has only a Value.
type Flag struct {
	Name, Value string
	HasValue    bool
}

// Flags are in the order in which the engine sees them, so the last one of a name wins.
type Flags []Flag

// takesValue lists the flags whose value may be the next word.
var takesValue = []string{
	"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "parallelism", "lock-timeout",
	"backend-config", "plugin-dir", "lockfile", "state", "state-out", "backup", "out",
}

func parseFlags(text string) (Flags, error) {
	words, err := shellwords.Parse(text)
	var flags Flags
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") {
			flags = append(flags, Flag{Value: words[i]})
			continue
		}
		var flag Flag
		flag.Name, flag.Value, flag.HasValue = strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !flag.HasValue && slices.Contains(takesValue, flag.Name) && i+1 < len(words) {
			i++
			flag.Value, flag.HasValue = words[i], true
		}
		flags = append(flags, flag)
	}
	return flags, err
}

func commandVariable(command string) string {
	return flagsVariable + "_" + strings.ReplaceAll(command, " ", "_")
}

// Flags returns the user's flags for a command such as "plan". FlagFaults reports those that do not parse.
func (e Environ) Flags(command string) Flags {
	specific, _ := parseFlags(e.Get(commandVariable(command)))
	general, _ := parseFlags(e.Get(flagsVariable))
	return append(specific, general...)
}

// AllFlags returns the user's flags for every command.
func (e Environ) AllFlags() Flags {
	var all Flags
	for name, text := range e.All() {
		if strings.HasPrefix(name, flagsVariable) {
			flags, _ := parseFlags(text)
			all = append(all, flags...)
		}
	}
	return all
}

// Variables yields the name and the text of each variable of the module that TF_VAR_* or a -var flag sets.
func (e Environ) Variables() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for name, text := range e.All() {
			if variable, isVariable := strings.CutPrefix(name, "TF_VAR_"); isVariable && !yield(variable, text) {
				return
			}
		}
		for _, flag := range e.AllFlags().Named("var") {
			if name, text, _ := strings.Cut(flag.Value, "="); !yield(name, text) {
				return
			}
		}
	}
}

// BackendFlags returns the -backend-config flags, which every init needs.
func (e Environ) BackendFlags() Flags { return e.Flags("init").Named("backend-config") }

// WithOnlyFlags returns a copy in which command has these flags, and no other command has any.
func (e Environ) WithOnlyFlags(command string, flags Flags) Environ {
	bare := e.WithoutFunc(func(name string) bool { return strings.HasPrefix(name, flagsVariable) })
	if len(flags) == 0 {
		return bare
	}
	var quoted []string
	for _, word := range flags.Words() {
		quoted = append(quoted, shell.Quote(word))
	}
	return bare.Set(commandVariable(command), strings.Join(quoted, " "))
}

// FlagFaults describes each TF_CLI_ARGS* variable that would fail or mislead a run.
func (e Environ) FlagFaults() []string {
	var faults []string
	for name, text := range e.All() {
		if !strings.HasPrefix(name, flagsVariable) {
			continue
		}
		flags, err := parseFlags(text)
		if err != nil {
			faults = append(faults, fmt.Sprintf("env.%s is not a valid command line; check its quotes", name))
		}
		for _, flag := range flags {
			if !flag.valid() {
				faults = append(faults, fmt.Sprintf("env.%s has a wrong value for -%s", name, flag.Name))
			}
		}
	}
	return faults
}

// valid checks the flags that we read ourselves, and that the engine therefore never gets to refuse.
func (f Flag) valid() bool {
	var err error
	switch {
	case f.Name == "parallelism":
		_, err = strconv.Atoi(f.Value)
	case f.Name == "lock-timeout":
		_, err = time.ParseDuration(f.Value)
	case f.HasValue && slices.Contains([]string{"lock", "refresh", "upgrade"}, f.Name):
		_, err = strconv.ParseBool(f.Value)
	}
	return err == nil
}

// Valued returns the flag -name=value.
func Valued(name, value string) Flag { return Flag{Name: name, Value: value, HasValue: true} }

// Words returns the flags as arguments, each in one word.
func (fs Flags) Words() []string {
	var words []string
	for _, flag := range fs {
		switch {
		case flag.Name == "":
			words = append(words, flag.Value)
		case flag.HasValue:
			words = append(words, "-"+flag.Name+"="+flag.Value)
		default:
			words = append(words, "-"+flag.Name)
		}
	}
	return words
}

// Named returns the flags that have one of these names.
func (fs Flags) Named(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(fs), func(f Flag) bool { return !slices.Contains(names, f.Name) })
}

// Without returns the flags that have none of these names.
func (fs Flags) Without(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(fs), func(f Flag) bool { return slices.Contains(names, f.Name) })
}

// Last returns the flag of this name that wins.
func (fs Flags) Last(name string) (Flag, bool) {
	named := fs.Named(name)
	if len(named) == 0 {
		return Flag{}, false
	}
	return named[len(named)-1], true
}

// Bool returns the value of a switch, or byDefault if the user did not give it.
func (fs Flags) Bool(name string, byDefault bool) bool {
	flag, given := fs.Last(name)
	if !given {
		return byDefault
	}
	on, _ := strconv.ParseBool(flag.Value) // a wrong value is the engine's to refuse
	return on || !flag.HasValue
}
