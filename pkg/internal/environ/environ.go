// Package environ holds the variables of a process as a value that never
// changes, and is the only reader of the flags in TF_CLI_ARGS*.
package environ

import (
	"cmp"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
)

// Environ is a set of variables. The zero value is empty.
type Environ struct{ variables map[string]string }

// Of returns an environment with a copy of variables.
func Of(variables map[string]string) Environ { return Environ{}.With(variables) }

// Inherited returns the environment of this process.
func Inherited() Environ {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return Environ{variables}
}

// Get returns the value of a variable, or "" if it is not set.
func (e Environ) Get(name string) string { return e.variables[name] }

// Has reports whether a variable is set, even to "".
func (e Environ) Has(name string) bool {
	_, set := e.variables[name]
	return set
}

// All yields the variables in the order of their names.
func (e Environ) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, name := range slices.Sorted(maps.Keys(e.variables)) {
			if !yield(name, e.variables[name]) {
				return
			}
		}
	}
}

// List returns the variables in the form that os/exec takes. It is never nil,
// since os/exec would then hand on our own environment.
func (e Environ) List() []string {
	list := []string{}
	for name, value := range e.All() {
		list = append(list, name+"="+value)
	}
	return list
}

// With returns a copy in which variables are set too.
func (e Environ) With(variables map[string]string) Environ {
	merged := map[string]string{}
	maps.Copy(merged, e.variables)
	maps.Copy(merged, variables)
	return Environ{merged}
}

// Set returns a copy in which one variable has this value.
func (e Environ) Set(name, value string) Environ { return e.With(map[string]string{name: value}) }

// Without returns a copy that lacks the named variables.
func (e Environ) Without(names ...string) Environ {
	return e.WithoutFunc(func(name string) bool { return slices.Contains(names, name) })
}

// WithoutFunc returns a copy that lacks the variables whose names match.
func (e Environ) WithoutFunc(matches func(name string) bool) Environ {
	kept := maps.Clone(e.variables)
	maps.DeleteFunc(kept, func(name, _ string) bool { return matches(name) })
	return Environ{kept}
}

// DataDir returns the directory that init fills for the module in dir.
func (e Environ) DataDir(dir string) string {
	return fspath.Resolve(dir, cmp.Or(e.Get("TF_DATA_DIR"), ".terraform"))
}
