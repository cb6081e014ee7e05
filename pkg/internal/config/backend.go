package config

import (
	"encoding/json"
	"maps"
)

// NestedBlocks lists, by backend, the settings that HCL writes as a block and not as an attribute.
var NestedBlocks = map[string][]string{
	"remote": {"workspaces"}, "cloud": {"workspaces"}, "kubernetes": {"exec"}, "oss": {"assume_role"}, "cos": {"assume_role"},
}

// InModule reports whether the root module's own block is to say where the state is.
func (s State) InModule() bool { return s.BackendType == "" && s.Storage == nil }

// Whole reports whether these settings say where the state is without the help of a put's inputs.
func (s State) Whole() bool { return !s.InModule() && len(s.BackendFiles) == 0 }

// Merged returns the settings of all layers. Of two with one name, the later wins.
func Merged(layers ...map[string]json.RawMessage) map[string]json.RawMessage {
	settings := map[string]json.RawMessage{}
	for _, layer := range layers {
		maps.Copy(settings, layer)
	}
	return settings
}

// Block reads a nested block of backend_config, which users write as a map or a list of one map.
func Block(raw json.RawMessage) map[string]json.RawMessage {
	var block map[string]json.RawMessage
	if list := items(raw); len(list) == 1 {
		_ = json.Unmarshal(list[0], &block) // anything else is the engine's to refuse
	}
	return block
}

// SingleState reports whether a backend holds just one state, and so needs no
// env_name. A hosted backend that is tied to one workspace also gives its name.
func SingleState(backendType string, settings map[string]json.RawMessage) (name string, single bool) {
	switch backendType {
	case "http", "artifactory", "etcd":
		return "", true
	case "remote", "cloud":
		_ = json.Unmarshal(Block(settings["workspaces"])["name"], &name) // it may use a prefix or tags instead
	}
	return name, name != ""
}

// StateOf returns where one environment's state is. A cloud block that has neither a name nor tags
// takes the environment's name, as it would take TF_WORKSPACE outside a pipeline.
func (s State) StateOf(name string) State {
	workspaces := map[string]json.RawMessage{}
	maps.Copy(workspaces, Block(s.BackendConfig["workspaces"]))
	given := func(raw json.RawMessage) bool { return raw != nil && string(raw) != "null" }
	malformed := given(s.BackendConfig["workspaces"]) && Block(s.BackendConfig["workspaces"]) == nil
	if s.BackendType != "cloud" || name == "" || malformed || given(workspaces["name"]) || given(workspaces["tags"]) {
		return s
	}
	settings := map[string]json.RawMessage{}
	maps.Copy(settings, s.BackendConfig)
	workspaces["name"], _ = json.Marshal(name)           // a string always encodes
	settings["workspaces"], _ = json.Marshal(workspaces) // it was decoded from JSON
	s.BackendConfig = settings
	return s
}
