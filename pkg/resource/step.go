package resource

import (
	"context"
	"io"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/workdir"
)

// step is what check, get and put have in common: a valid request, and the means to serve it.
type step struct {
	config config.Decoded
	log    *buildlog.Log
	tools  workdir.Tools
	// sourceEnv is the environment without params. It is fixed before the step exports any variable.
	sourceEnv environ.Environ

	relay *buildlog.Relay
}

// begin decodes and validates a request. Nothing remote is touched until it has passed.
// Even with an error the step has a log, in which to explain it, and must be closed.
func begin(ctx context.Context, verb config.Verb, request Request, buildDir string, out io.Writer) (step, error) {
	asked := request.Version
	version := config.Version{EnvName: asked.EnvName, Serial: asked.Serial, LastModified: asked.LastModified, Workspace: asked.Workspace}
	decoded, err := config.Decode(verb, config.Request{Source: request.Source, Params: request.Params, Version: version}, buildDir)
	inherited := environ.Inherited()
	env := inherited.With(decoded.Env)

	s := step{config: decoded, sourceEnv: inherited.With(decoded.Source().Env), relay: buildlog.NewRelay(ctx, out)}
	s.log = buildlog.NewMasking(s.relay, func() []string {
		secrets := append(config.EnvSecrets(inherited), decoded.Secrets()...)
		// A put learns the secrets among the variables from its module, which the other steps lack.
		if verb != config.Put || !decoded.RunsModule() {
			secrets = append(secrets, decoded.SecretsByName(env)...)
		}
		return secrets
	})
	s.log.Public(decoded.EnvName, decoded.Workspace, asked.EnvName, asked.Workspace, asked.PlanName)
	s.log.SetColour(env.Get("NO_COLOR") == "")
	for _, warning := range decoded.Warnings {
		s.log.Warnf("%s", warning)
	}
	if err != nil {
		return s, err
	}
	if faults := env.FlagFaults(); len(faults) > 0 {
		return s, &diagnose.Problem{Summary: "the request is not valid", Details: faults}
	}

	disk, err := backend.NewDisk()
	if err != nil {
		return s, err
	}
	engineEnv, err := s.withCredentials(env, disk.TempDir)
	if err != nil {
		disk.Close()
		return s, err
	}
	if ctx.Value(ownsProcess{}) != nil {
		direct.Export(engineEnv)
	}
	s.tools = workdir.NewTools(decoded.Settings, engineEnv, disk, s.log)
	return s, nil
}

// at returns the step for a state whose place the request alone did not tell.
func (s step) at(state config.State) step {
	s.config.State = state
	s.tools = s.tools.WithState(state)
	return s
}

func (s step) close() {
	if s.tools.Disk != nil {
		s.tools.Disk.Close()
	}
	s.relay.Close()
}
