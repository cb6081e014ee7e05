package resource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	petname "github.com/dustinkirkland/golang-petname"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/vars"
)

// Put plans, applies or destroys an environment. Paths in the request start at dir.
func Put(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
	s, err := begin(ctx, config.Put, request, dir, log)
	defer s.close()
	if err != nil {
		return Response{}, session{step: s}.fail(ctx, err)
	}
	grace, stopGrace := startGrace(ctx)
	defer stopGrace()

	for {
		session, err := newSession(s, dir, grace)
		if err != nil {
			return Response{}, session.fail(ctx, err)
		}
		done, err := session.perform(ctx, s.config.Task())
		switch {
		case errors.Is(err, errNameTaken):
			continue
		case err != nil:
			return Response{}, session.fail(ctx, err)
		case ctx.Err() != nil:
			return Response{}, session.fail(ctx, withEffect(ctx.Err(), done.effect))
		}
		s.log.Success("%s", done.verdict)
		return done.Response, nil
	}
}

// session is a put on one named environment. It does not change once it is made.
type session struct {
	step
	name, buildDir string
	// generated is set if we made the name up.
	generated bool
	grace     grace
}

// success is how a task that worked ends.
type success struct {
	Response
	// verdict is the last line of the log.
	verdict string
	// effect says what has changed, should an abort come before the put can answer.
	effect string
}

func (s session) perform(ctx context.Context, task config.Task) (success, error) {
	switch task := task.(type) {
	case config.Apply:
		return s.apply(ctx, task)
	case config.SavePlan:
		return s.savePlan(ctx, task)
	case config.RunPlan:
		return s.runPlan(ctx, task)
	case config.Drift:
		return s.drift(ctx, task)
	case config.Unlock:
		return s.unlock(ctx, task)
	}
	panic(fmt.Sprintf("unknown task %T", task))
}

// errNameTaken makes Put start again with another random name.
var errNameTaken = errors.New("the generated name is taken")

// newSession settles the environment's name, and tells the engines about it.
func newSession(s step, dir string, grace grace) (_ session, err error) {
	naming := s.config.Naming
	made := session{step: s, grace: grace, generated: naming.GenerateRandomName && naming.EnvNameFile == ""}
	if made.buildDir, err = filepath.Abs(dir); err != nil {
		return made, err
	}
	switch {
	case made.generated:
		made.name = petname.Generate(2, "-")
	case naming.EnvNameFile == "":
		made.name = naming.EnvName
	default:
		if made.name, err = readName(made.buildDir, naming.EnvNameFile); err != nil {
			return made, err
		}
	}
	if workspace := s.tools.Env.Get("TF_WORKSPACE"); workspace != "" && workspace != made.name {
		return made, &diagnose.Problem{
			Summary: fmt.Sprintf("env.TF_WORKSPACE is %q, but the environment is %q", workspace, made.name),
			Advice:  "The environment's name selects the workspace. Remove TF_WORKSPACE, and set `env_name` instead.",
		}
	}
	// Concourse shows all of these anyway, and the commands that we print are of no use without them.
	s.log.Public(made.name, made.name+backend.PlanSuffix)
	for _, variable := range buildVariables {
		s.log.Public(s.tools.Env.Get(variable))
	}
	states := store.New(s.config.State, s.tools.Access())
	defer states.Close()
	made.tools.Env = engine.Identify(withBuildVariables(s.tools.Env, made.name), states.Location(), made.name)
	return made, states.Accepts(made.name)
}

func readName(buildDir, file string) (string, error) {
	text, err := vars.ReadName(buildDir, "env_name_file", file)
	if err != nil {
		return "", err
	}
	name, err := config.EnvName(text)
	if err != nil {
		return "", &diagnose.Problem{Summary: fmt.Sprintf("the name in env_name_file %s %v", file, err)}
	}
	return name, nil
}

var buildVariables = []string{"BUILD_ID", "BUILD_NAME", "BUILD_JOB_NAME", "BUILD_PIPELINE_NAME", "BUILD_TEAM_NAME", "ATC_EXTERNAL_URL"}

// withBuildVariables offers the environment's name and Concourse's description of the build to the module.
func withBuildVariables(env environ.Environ, name string) environ.Environ {
	variables := map[string]string{"TF_VAR_env_name": name}
	for _, variable := range buildVariables {
		variables["TF_VAR_"+strings.ToLower(variable)] = env.Get(variable)
	}
	return env.With(variables)
}
