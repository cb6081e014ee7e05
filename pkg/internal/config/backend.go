package config

import "encoding/json"

// NestedBlocks lists, by backend, the settings that HCL writes as a block and not as an attribute.
var NestedBlocks = map[string][]string{
	"remote": {"workspaces"}, "cloud": {"workspaces"}, "kubernetes": {"exec"}, "oss": {"assume_role"}, "cos": {"assume_role"},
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
