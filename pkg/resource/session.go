package resource

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	petname "github.com/dustinkirkland/golang-petname"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/vars"
	"terraform-resource/pkg/internal/workdir"
)

// session is a put on one named environment. It does not change once it is made.
type session struct {
	step
	// name is what the stores know the environment by. label is what the pipeline calls it, and so do messages.
	// They differ only with `workspace`.
	name, label, buildDir string
	mark                  mark
	// planName is empty unless the put is about a named plan.
	planName string
	// generated is set if we made the name up.
	generated bool
	// ownBackend is set if the module's own block said where the state is.
	ownBackend bool
	grace      grace
}

// newSession settles the environment's name and where its state is, and tells the engines about both.
func newSession(ctx context.Context, s step, dir string, grace grace) (_ session, err error) {
	naming := s.config.Naming
	made := session{step: s, grace: grace, ownBackend: s.config.InModule(), generated: naming.GenerateRandomName && naming.EnvNameFile == ""}
	if made.buildDir, err = filepath.Abs(dir); err != nil {
		return made, err
	}
	switch {
	case made.generated:
		made.label = petname.Generate(2, "-")
	case naming.EnvNameFile == "":
		made.label = naming.EnvName
	default:
		if made.label, err = readName(made.buildDir, "env_name_file", naming.EnvNameFile, config.EnvName); err != nil {
			return made, err
		}
	}
	if made.name, made.label, err = workspaceOf(s.config, made.label); err != nil {
		return made, err
	}
	if made.planName, err = readPlanName(made.buildDir, s.config.Plans); err != nil {
		return made, err
	}
	if workspace := s.tools.Env.Get("TF_WORKSPACE"); workspace != "" && workspace != made.name {
		return made, made.explainOtherWorkspace(workspace)
	}
	// Concourse shows all of these anyway, and the commands that we print are of no use without them.
	s.log.Public(made.label, made.name, made.planName, saved.ID{Environment: made.name, Name: made.planName}.Workspace())
	for _, variable := range vars.BuildMetadata {
		s.log.Public(s.tools.Env.Get(variable))
	}
	made.tools.Env = vars.WithBuild(s.tools.Env, made.label)
	made.tools.Labels = diagnose.Labels{cmp.Or(s.config.Workspace, made.name): made.label}

	found, err := workdir.FindBackend(ctx, made.tools, made.buildDir, s.config.Settings, made.name)
	if err != nil {
		return made, err
	}
	made.mark = s.markFor(made.label, found)
	made.step = made.at(found.StateOf(made.name))
	states := store.New(made.config.State, made.tools.Access())
	defer states.Close()
	made.tools.Env = engine.Identify(made.tools.Env, states.Location(), made.name)
	if err := states.Accepts(made.name); err != nil {
		if _, unlocks := s.config.Task().(config.Unlock); unlocks { // the workspace may be in the plans' backend, so Unlock decides
			return made, nil
		}
		return made, err
	}
	if !made.generated { // the name may still turn out to be taken
		s.log.Printf("State: %s", states.Address(made.name))
	}
	return made, nil
}

// workspaceOf returns the workspace of the environment that a put names, and the label for its version.
func workspaceOf(c config.Decoded, named string) (workspace, label string, err error) {
	source := c.Source()
	_, unlocks := c.Task().(config.Unlock)
	planOwner, _ := saved.EnvironmentOf(named)
	switch {
	case c.Workspace == "":
		return named, named, nil
	case unlocks && (named == c.Workspace || planOwner == c.Workspace):
		// The step that we print names the workspace that is locked, which may be a plan's.
		return named, cmp.Or(source.EnvName, c.Workspace), nil
	case !c.InParams("workspace") && source.EnvName != "" && source.EnvName != named:
		return "", named, &diagnose.Problem{
			Summary: fmt.Sprintf("this put names %q, but would work on the workspace %q, which `source` gives to %q", named, c.Workspace, source.EnvName),
			Advice:  "Set `workspace` under `params` too, or use a resource without `workspace` under `source`.",
		}
	}
	return c.Workspace, named, nil
}

// explainOtherWorkspace is for a TF_WORKSPACE that is not the put's workspace.
func (s session) explainOtherWorkspace(other string) error {
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("env.TF_WORKSPACE is %q, but the environment is %q", other, s.name),
		Advice:  "Remove TF_WORKSPACE. To keep the state in a workspace that does not have the environment's name, set `workspace` instead.",
	}
	if s.config.Workspace != "" {
		problem.Summary = fmt.Sprintf("env.TF_WORKSPACE is %q, but `workspace` is %q", other, s.config.Workspace)
	}
	return problem
}

// readName returns the name in the file that key gives. tidy also refuses a name that cannot be used.
func readName(buildDir, key, file string, tidy func(string) (string, error)) (string, error) {
	text, err := vars.ReadName(buildDir, key, file)
	if err != nil {
		return "", err
	}
	name, err := tidy(text)
	if err != nil {
		return "", &diagnose.Problem{Summary: fmt.Sprintf("the name in %s %s %v", key, file, err)}
	}
	return name, nil
}
