package config

import (
	"maps"
	"path/filepath"
	"slices"

	"terraform-resource/internal/lazy"
)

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
	case s.Storage != nil && len(s.BackendFiles) > 0:
		r.fault(r.at("backend_config_files"), "cannot stand beside storage, which has no backend")
	case s.MigratedFromStorage != nil && !r.given("backend_type"):
		r.fault("source.backend_type", "is missing; name the backend that migrated_from_storage moves the state to, such as s3 or gcs")
	case s.InModule() && !r.given("backend_type"):
		r.validateInModule()
	}
	r.validateBackend(s.State)
	for name, b := range map[string]*Bucket{"storage": s.Storage, "migrated_from_storage": s.MigratedFromStorage} {
		if b != nil && b.SigningV2 {
			r.warnings = append(r.warnings, r.at(name)+".use_signing_v2 is ignored; requests are signed with version 4")
		}
	}
}

// validateInModule keeps a slip from passing for the wish to use the module's own backend and its default workspace.
func (r *report) validateInModule() {
	if r.given("storage") {
		r.missed["storage"] = r.at("storage")
	}
	for _, name := range []string{"backend_type", "backend_config", "storage", "migrated_from_storage"} {
		if path := r.missed[name]; path != "" {
			r.fault(path, "is empty or misspelt, so the module's own backend block would say where the state is; write `%s` in full, or remove it", name)
		}
	}
	if r.verb != Put {
		return
	}
	for _, name := range []string{"env_name", "env_name_file"} {
		if path := r.missed[name]; path != "" && !r.given("env_name") && !r.given("env_name_file") {
			r.fault(path, "is empty, which would choose the workspace `default`; remove the key or fill it in")
		}
	}
}

// BackendFaults checks a backend that a module, a file or a version has completed, as Decode checks one in the request.
func (s State) BackendFaults() []string {
	r := &report{origin: map[string]string{"backend_type": "the backend", "backend_config": "backend"}}
	r.validateBackend(s)
	return r.faults
}

func (r *report) validateBackend(s State) {
	switch {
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
}

func (r *report) validateLocal(s State) {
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
