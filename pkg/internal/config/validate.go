package config

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/lazy"
)

// validate checks what no single value can show.
func (r *report) validate(s *Settings, v Version, buildDir string) {
	r.validateState(s)
	r.validateEngine(s)
	if s.EnvName != "" {
		var err error
		if s.EnvName, err = EnvName(s.EnvName); err != nil {
			r.fault(r.at("env_name"), "%v", err)
		}
	}
	if _, single := SingleState(s.BackendType, s.BackendConfig); single && !r.given("env_name") {
		s.EnvName = "default"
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

var (
	backendType = lazy.Regexp(`^[a-z][a-z0-9_-]*$`)
	settingName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_-]*$`)
)

func (r *report) validateState(s *Settings) {
	switch {
	case s.Storage != nil && s.MigratedFromStorage != nil:
		r.fault("source.storage", "cannot stand beside migrated_from_storage; keep one")
	case s.Storage != nil && s.BackendType != "":
		r.fault("source.storage", "cannot stand beside backend_type; rename it to migrated_from_storage to move the state into the backend")
	case s.Storage == nil && !r.given("backend_type"):
		r.fault("source.backend_type", "is missing; name the backend that holds the state, such as s3 or gcs")
	case s.BackendType != "" && !backendType().MatchString(s.BackendType):
		r.fault(r.at("backend_type"), "must be the lower-case name of a backend, such as s3 or gcs")
	case s.BackendType == "local":
		r.validateLocal(s)
	}
	for _, name := range slices.Sorted(maps.Keys(s.BackendConfig)) {
		names := []string{name}
		if slices.Contains(NestedBlocks[s.BackendType], name) {
			names = slices.AppendSeq(names, maps.Keys(Block(s.BackendConfig[name])))
		}
		if slices.ContainsFunc(names, func(name string) bool { return !settingName().MatchString(name) }) {
			// It is not shown: a missing colon in YAML makes a value part of its key.
			r.fault(r.at("backend_config"), "has a key that is not a plain name; look for a missing space after a colon")
		}
	}
	for name, b := range map[string]*Bucket{"storage": s.Storage, "migrated_from_storage": s.MigratedFromStorage} {
		if b != nil && b.SigningV2 {
			r.warnings = append(r.warnings, r.at(name)+".use_signing_v2 is ignored; requests are signed with version 4")
		}
	}
}

func (r *report) validateLocal(s *Settings) {
	if !s.AllowLocalBackend {
		r.fault(r.at("backend_type"), "cannot be local, because the state would vanish with the container; choose a remote backend, or set allow_local_backend for a trial")
		return
	}
	for _, name := range []string{"path", "workspace_dir"} {
		raw := s.BackendConfig[name]
		if unset(raw) {
			continue
		}
		if path, _ := scalar(raw); !filepath.IsAbs(path) {
			r.fault(r.at("backend_config")+"."+name, "must be an absolute path, because each step runs in another directory")
		}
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
	inspects := s.change.Action == ActionDrift || s.change.Action == ActionUnlock
	conflict(s.EnvName == "" && !r.given("env_name") && s.EnvNameFile == "" && !s.GenerateRandomName,
		"params.env_name", "is missing; set it, env_name_file or generate_random_name")
	conflict(s.GenerateRandomName && s.EnvNameFile == "" && (s.planRun || s.change.Action != ActionApply),
		"generate_random_name", "names a new environment, but this put needs an existing one; use env_name_file")
	conflict(s.change.Action == ActionDestroy && !r.inParams("action"), "action", "cannot be destroy, since every put would then destroy; move it to the params of the one that should")
	conflict(s.planOnly && s.planRun, "plan_only", "cannot stand beside plan_run; use two puts")
	conflict(s.planOnly && inspects, "plan_only", "does not go with action: "+string(s.change.Action))
	conflict(s.planRun && inspects, "plan_run", "does not go with action: "+string(s.change.Action))
	conflict(s.change.Action == ActionUnlock && !r.given("lock_id"), "params.lock_id", "is missing; the put that met the lock printed it")
	conflict(s.change.Action == ActionUnlock && s.Storage != nil, "action", "cannot be unlock, because `storage` has no locks")
	conflict(strings.HasPrefix(s.lockID, "-"), "lock_id", "cannot start with a dash")
	conflict(s.change.Action != ActionUnlock && !r.given("terraform_source"), "params.terraform_source", "is missing; name the directory of the root module, such as my-repo/terraform")
	conflict(len(s.change.Replace) > 0 && (s.change.Action == ActionDestroy || s.change.Action == ActionRefresh), "replace", "does not go with action: "+string(s.change.Action))
	conflict(s.change.Action == ActionRefresh && s.change.Refresh != nil && !*s.change.Refresh, "refresh", "cannot be false with action: refresh")

	// Under source these are defaults for other puts; in params they are a mistake that would apply too much.
	conflict(r.inParams("plan_checksum_file") && !s.planRun && !s.planOnly, "plan_checksum_file", "needs plan_run: true; without it the put would apply an unreviewed plan")
	conflict(r.inParams("lock_id") && s.change.Action != ActionUnlock, "lock_id", "needs action: unlock")
}
