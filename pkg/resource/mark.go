package resource

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/store/backend"
)

// mark is the part of a version by which get and check find its state. Only the label is always there.
type mark struct{ label, workspace, backend string }

func markOf(v Version) mark { return mark{v.EnvName, v.Workspace, v.Backend} }

// on returns a version of the marked state as the pipeline sees it.
func (m mark) on(v Version) Version {
	v.EnvName = cmp.Or(m.label, v.EnvName)
	v.Workspace, v.Backend = m.workspace, m.backend
	return v
}

// markFor returns what a put's version has to say that `source` does not. found is where its state is.
func (s step) markFor(label string, found config.State) mark {
	var m mark
	if s.config.Workspace != "" {
		m.label = label
	}
	if s.config.InParams("workspace") {
		m.workspace = s.config.Workspace
	}
	source := s.config.Source()
	saidBySource := source.Whole() && s.config.Whole() && backend.Of(found).SamePlace(s.tools.Env, backend.Of(source.State), s.sourceEnv)
	if !saidBySource && found.Storage == nil {
		m.backend = backend.Of(found).Locator(s.tools.Env)
	}
	return m
}

func (s step) markedWorkspace(m mark) string { return cmp.Or(m.workspace, s.config.Workspace, m.label) }

// follow returns the step for the state that a version names, and that state's workspace.
func (s step) follow(m mark) (_ step, workspace string, err error) {
	workspace = s.markedWorkspace(m)
	s.tools.Labels = diagnose.Labels{workspace: m.label}
	state := s.config.State
	switch {
	case m.backend != "" && state.Storage != nil, m.backend == "" && state.InModule():
		return s, workspace, &diagnose.Problem{
			Summary: fmt.Sprintf("this version of %q was made before `source` was changed, and neither says where its state is", m.label),
			Advice:  "Run a put, whose version will say so, or set `backend_type` and `backend_config` under `source`.",
		}
	case m.backend == "":
		return s.at(state.StateOf(workspace)), workspace, nil
	}
	named, err := backend.Of(state).Follow(m.backend, s.tools.Env)
	if errors.Is(err, backend.ErrQueryWithheld) {
		return s, workspace, &diagnose.Problem{Summary: err.Error(), Advice: "Give the whole `address` in `backend_config`, under `source` or `get_params`."}
	}
	if err != nil {
		return s, workspace, err
	}
	state.BackendType, state.BackendConfig = named.Type, named.Settings
	if faults := state.BackendFaults(); len(faults) > 0 {
		return s, workspace, &diagnose.Problem{Summary: "cannot use `version.backend`", Details: faults}
	}
	return s.at(state.StateOf(workspace)), workspace, nil
}

// warnOfWhatGetLacks names what this put used to reach its state, and neither `source` nor the version holds.
func (s session) warnOfWhatGetLacks(made Version) {
	if made.IsDestroy() || s.config.Storage != nil { // its get reads no backend
		return
	}
	source := s.config.Source()
	put, get := backend.Of(s.config.State), backend.Of(source.StateOf(s.name))
	var lacking []string
	if made.Backend != "" {
		var err error
		if get, err = get.Follow(made.Backend, s.sourceEnv); err != nil {
			lacking = append(lacking, "the query of `backend_config.address`")
		}
	}
	for _, name := range get.Lacks(put) {
		lacking = append(lacking, fmt.Sprintf("`backend_config.%s`", name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.config.Env)) {
		_, inSource := source.Env[name]
		leadsElsewhere := get.MovesWith(name) && s.config.Env[name] != s.sourceEnv.Get(name)
		if leadsElsewhere || !inSource && made.Backend != "" && get.Reads(name) {
			lacking = append(lacking, fmt.Sprintf("`env.%s`", name))
		}
	}
	lacking = append(lacking, s.credentialsOnlyInParams()...)
	if put.Hosted() && len(s.config.RegistryTokens) > len(source.RegistryTokens) {
		lacking = append(lacking, "`registry_tokens`")
	}
	if len(lacking) > 0 {
		s.log.Warnf("this put had %s, which `source` lacks and no version holds.\n"+
			"Unless get and check can reach the state without that, give it under `source`, or for the get alone under `get_params`.", strings.Join(lacking, ", "))
	}
}
