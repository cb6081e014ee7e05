package config

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
)

// validate checks what no single value can show.
func (r *report) validate(s *Settings, v Version, buildDir string) {
	r.validateState(s)
	r.validatePlans(s)
	r.validateEngine(s)
	r.validateCredentials(s)
	if s.EnvName != "" {
		var err error
		if s.EnvName, err = EnvName(s.EnvName); err != nil {
			r.fault(r.at("env_name"), "%v", err)
		}
	}
	r.validateWorkspace(s)
	if !r.given("env_name") {
		s.EnvName = r.defaultName(s, v)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(s.Env[name], "\x00") {
			r.fault(r.at("env"), "has an entry that cannot be an environment variable: a name holds no `=`, and neither side a NUL")
		}
	}

	if r.verb == Put {
		r.validatePut(s)
		r.validatePaths(s, buildDir)
		return
	}
	r.validateVersion(v)
	if r.verb == Get && s.OutputModule != "" && s.change.Action != ActionDestroy {
		r.fault(r.at("output_module"), "is not supported, since Terraform 0.12 dropped the feature; add outputs to the root module instead")
	}
}

// defaultName returns the name of an environment that the request does not name, or "".
func (r *report) defaultName(s *Settings, v Version) string {
	_, single := SingleState(s.BackendType, s.BackendConfig)
	switch labelled := s.Workspace != "" || v.Workspace != ""; {
	case r.verb != Put && labelled && v.EnvName != "":
		return "" // the version has the label that its put gave it
	case s.Workspace != "":
		return s.Workspace
	case single, r.verb == Put && s.InModule():
		return "default"
	}
	return ""
}

func (r *report) validateWorkspace(s *Settings) {
	switch at := r.at("workspace"); {
	case s.Workspace == "":
	case s.Storage != nil, s.MigratedFromStorage != nil:
		r.fault(at, "does not go with `storage` or `migrated_from_storage`, whose objects have the environment's name")
	case r.verb == Put && s.GenerateRandomName && s.EnvNameFile == "":
		r.fault(at, "does not go with generate_random_name, since each new name would be given the same state")
	case !ValidWorkspace(s.Workspace):
		r.fault(at, "must keep to ASCII letters, digits and - _ . ~ + = @ : $ &")
	}
}

func (r *report) validateEngine(s *Settings) {
	if _, err := version.NewConstraint(s.EngineVersion); s.EngineVersion != "" && err != nil {
		r.fault(r.at("engine_version"), `must be a version such as "1.9.8" or a constraint such as "~> 1.9.0"`)
	}
	if s.EngineMirror != "" && !isURL(s.EngineMirror, "https", "http") {
		r.fault(r.at("engine_mirror"), "must be an http or https URL")
	}
	if strings.Contains(s.ProviderMirror, "://") && !isURL(s.ProviderMirror, "https") {
		r.fault(r.at("provider_mirror"), "must be a directory or an https URL")
	}
	for _, first := range s.Migrations {
		for _, second := range s.Migrations {
			if first != second && !first.From.Legacy() && second.Covers(first.To) {
				r.fault(r.at("provider_migrations"), "moves %s to %s, and that on to %s; name the final address", first.From, first.To, second.To)
			}
		}
	}
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}

func (r *report) validateVersion(v Version) {
	if v == (Version{}) && r.verb == Check {
		return
	}
	if v.EnvName == "" {
		r.fault("version.env_name", "is missing")
	} else if _, err := EnvName(v.EnvName); err != nil {
		r.fault("version.env_name", "%v", err)
	}
	if v.Workspace != "" && !ValidWorkspace(v.Workspace) {
		r.fault("version.workspace", "is not the name of a workspace")
	}
	if _, err := strconv.ParseUint(v.Serial, 10, 64); v.Serial != "" && err != nil {
		r.fault("version.serial", "must be a whole number in quotes")
	}
	if _, err := time.Parse(time.RFC3339, v.LastModified); v.LastModified != "" && err != nil {
		r.fault("version.last_modified", "must be a time such as 2026-01-31T12:00:00Z")
	}
}

func (r *report) validatePut(s *Settings) {
	conflict := func(is bool, name, why string) {
		if is {
			r.fault(r.at(name), "%s", why)
		}
	}
	inspects := s.change.Action == ActionDrift || !s.RunsModule()
	conflict(s.EnvName == "" && !r.given("env_name") && s.EnvNameFile == "" && !s.GenerateRandomName,
		"params.env_name", "is missing; set it, env_name_file or generate_random_name. A state that was made without workspaces has the name `default`")
	conflict(s.GenerateRandomName && s.EnvNameFile == "" && (s.planRun || s.change.Action != ActionApply),
		"generate_random_name", "names a new environment, but this put needs an existing one; use env_name_file")
	conflict(s.change.Action == ActionDestroy && !r.inParams("action"), "action", "cannot be destroy, since every put would then destroy; move it to the params of the one that should")
	conflict(s.change.Action == ActionDiscard && !r.inParams("action"), "action", "cannot be discard, since every put would then discard; move it to the params of the one that should")
	conflict(s.planOnly && s.planRun, "plan_only", "cannot stand beside plan_run; use two puts")
	conflict(s.planOnly && inspects, "plan_only", "does not go with action: "+string(s.change.Action))
	conflict(s.planRun && inspects, "plan_run", "does not go with action: "+string(s.change.Action))
	conflict(s.change.Action == ActionUnlock && !r.given("lock_id"), "params.lock_id", "is missing; the put that met the lock printed it")
	conflict(s.change.Action == ActionUnlock && s.Storage != nil && s.PlanBackendType == "", "action", "cannot be unlock, because `storage` has no locks")
	conflict(strings.HasPrefix(s.lockID, "-"), "lock_id", "cannot start with a dash")
	conflict(s.needsModule() && !r.given("terraform_source"), "params.terraform_source", "is missing; name the directory of the root module, such as my-repo/terraform")
	conflict(len(s.change.Replace) > 0 && (s.change.Action == ActionDestroy || s.change.Action == ActionRefresh), "replace", "does not go with action: "+string(s.change.Action))
	conflict(s.change.Action == ActionRefresh && s.change.Refresh != nil && !*s.change.Refresh, "refresh", "cannot be false with action: refresh")

	// Under source these are defaults for other puts; in params they are a mistake that would apply too much.
	conflict(r.inParams("plan_checksum_file") && !s.planRun && !s.planOnly, "plan_checksum_file", "needs plan_run: true; without it the put would apply an unreviewed plan")
	conflict(r.inParams("plan_inputs") && !s.planOnly, "plan_inputs", "needs plan_only: true; only the put that plans can record those files")
	conflict(r.inParams("lock_id") && s.change.Action != ActionUnlock, "lock_id", "needs action: unlock")
}
