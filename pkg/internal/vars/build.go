package vars

import (
	"strings"

	"terraform-resource/pkg/internal/environ"
)

// BuildMetadata are the environment variables in which Concourse describes a build.
var BuildMetadata = []string{"BUILD_ID", "BUILD_NAME", "BUILD_JOB_NAME", "BUILD_PIPELINE_NAME", "BUILD_TEAM_NAME", "ATC_EXTERNAL_URL"}

// WithBuild offers the environment's name and Concourse's description of the build to the module.
func WithBuild(env environ.Environ, name string) environ.Environ {
	variables := map[string]string{"TF_VAR_env_name": name}
	for _, metadata := range BuildMetadata {
		variables[offeredAs(metadata)] = env.Get(metadata)
	}
	return env.With(variables)
}

// withoutBuild takes the description of the build out again, and leaves the environment's name.
func withoutBuild(env environ.Environ) environ.Environ {
	for _, metadata := range BuildMetadata {
		env = env.Without(offeredAs(metadata))
	}
	return env
}

func offeredAs(metadata string) string { return "TF_VAR_" + strings.ToLower(metadata) }
