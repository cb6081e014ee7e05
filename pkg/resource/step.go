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

	relay *buildlog.Relay
}

// begin decodes and validates a request. Nothing remote is touched until it has passed.
// Even with an error the step has a log, in which to explain it, and must be closed.
func begin(ctx context.Context, verb config.Verb, request Request, buildDir string, out io.Writer) (step, error) {
	version := config.Version{EnvName: request.Version.EnvName, Serial: request.Version.Serial, LastModified: request.Version.LastModified}
	decoded, err := config.Decode(verb, config.Request{Source: request.Source, Params: request.Params, Version: version}, buildDir)
	inherited := environ.Inherited()
	env := inherited.With(decoded.Env)

	s := step{config: decoded, relay: buildlog.NewRelay(ctx, out)}
	s.log = buildlog.NewMasking(s.relay, func() []string {
		secrets := append(config.EnvSecrets(inherited), decoded.Secrets()...)
		// A put learns the secrets among the variables from its module, which the other steps lack.
		if _, unlocks := decoded.Task().(config.Unlock); verb != config.Put || unlocks {
			secrets = append(secrets, decoded.SecretsByName(env)...)
		}
		return secrets
	})
	s.log.Public(decoded.EnvName, request.Version.EnvName)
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
	if ctx.Value(ownsProcess{}) != nil {
		direct.Export(env)
	}

	disk, err := backend.NewDisk()
	if err != nil {
		return s, err
	}
	s.tools = workdir.NewTools(decoded.Settings, env, disk, s.log)
	return s, nil
}

func (s step) close() {
	if s.tools.Disk != nil {
		s.tools.Disk.Close()
	}
	s.relay.Close()
}
