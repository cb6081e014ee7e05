package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
)

// Default is the workspace that always exists.
const Default = "default"

// Definition is backend_type and backend_config.
type Definition struct {
	Type     string
	Settings map[string]json.RawMessage
}

// Local is the backend of one state file.
func Local(path string) Definition {
	return Definition{Type: "local"}.With("path", path)
}

// Of returns the backend that a request names.
func Of(s config.State) Definition { return Definition{Type: s.BackendType, Settings: s.BackendConfig} }

// With returns a copy with one setting changed.
func (d Definition) With(name, value string) Definition {
	settings := map[string]json.RawMessage{}
	maps.Copy(settings, d.Settings)
	settings[name], _ = json.Marshal(value) // a string always encodes
	return Definition{Type: d.Type, Settings: settings}
}

// text returns a setting that is a string, or "".
func (d Definition) text(name string) string { return textOf(d.Settings[name]) }

func textOf(raw json.RawMessage) string {
	var text string
	_ = json.Unmarshal(raw, &text) // anything else is the engine's to refuse
	return text
}

func (d Definition) nested(name string) map[string]json.RawMessage {
	return config.Block(d.Settings[name])
}

// HasWorkspaces reports whether the backend can hold more than one state.
func (d Definition) HasWorkspaces() bool {
	_, single := config.SingleState(d.Type, d.Settings)
	return !single
}

// Accepts explains an environment name that the backend cannot hold.
func (d Definition) Accepts(name string) error {
	switch {
	case !d.HasWorkspaces() && name != Default && name != d.fixedName():
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this %s backend holds one state, so it cannot hold an environment named %q", d.Type, name),
			Advice:  "Set `workspace: default`, which keeps the name as a label. Each state needs an address of its own.",
		}
	case !config.ValidWorkspace(name):
		return &diagnose.Problem{
			Summary: fmt.Sprintf("engines do not accept %q as the name of a workspace", name),
			Advice:  "Keep `env_name` to ASCII letters, digits and - _ . ~ + = @ : $ &",
		}
	case d.brokenNameRule(name) != "":
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the %s backend cannot hold a workspace named %q", d.Type, name),
			Advice:  d.brokenNameRule(name) + " Choose another `env_name`.",
		}
	case d.Hosted() && d.HasWorkspaces() && name == Default:
		return &diagnose.Problem{
			Summary: fmt.Sprintf("a %s backend with a prefix or tags has no workspace named %q", d.Type, name),
			Advice:  "Set another `env_name`, or name one workspace in `backend_config.workspaces.name`.",
		}
	case d.traits().cloudBlock && d.fixedName() == Default:
		return &diagnose.Problem{
			Summary: fmt.Sprintf("a cloud backend has no workspace named %q", Default),
			Advice:  "Give the workspace's name in `backend_config.workspaces.name`, or without that in `env_name`.",
		}
	case d.prefix() != "" && strings.HasPrefix(name, d.prefix()):
		// The engine would not add the prefix again, yet strips it from its listing.
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the name %q starts with backend_config.workspaces.prefix", name),
			Advice:  fmt.Sprintf("The engine adds the prefix itself. Use the name %q, which is the same workspace.", strings.TrimPrefix(name, d.prefix())),
		}
	case d.traits().local && d.text(localKey(name)) == "":
		return &diagnose.Problem{
			Summary: fmt.Sprintf("backend_config.%s is missing, so the state of %q would be lost", localKey(name), name),
			Advice:  "Set it to an absolute path. The local backend keeps `default` at `path`, and other environments under `workspace_dir`.",
		}
	}
	return nil
}

func (d Definition) brokenNameRule(workspace string) string {
	if broken := d.traits().brokenNameRule; broken != nil {
		return broken(workspace)
	}
	return ""
}

func localKey(name string) string {
	if name == Default {
		return "path"
	}
	return "workspace_dir"
}

// Workspace returns the engine's name for an environment.
func (d Definition) Workspace(name string) string {
	switch {
	case d.HasWorkspaces():
		return name
	case d.traits().cloudBlock:
		return d.fixedName()
	}
	return Default
}

// placeKeys say where a state is, as opposed to how to get at it.
var placeKeys = []string{
	"address", "bucket", "container", "container_name", "datacenter", "endpoint", "host", "hostname", "key", "namespace", "organization",
	"path", "prefix", "schema_name", "secret_suffix", "storage_account_name", "storage_custom_endpoint", "table_name",
	"workspace_dir", "workspace_key_prefix",
}

var connectionPart = lazy.Regexp(`\b(host|port|dbname)\s*=\s*[^\s&]+`)

// Location says where the backend points, without any credential.
func (d Definition) Location() map[string]string {
	location := map[string]string{"backend_type": d.Type}
	add := func(name, value string) {
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			value = u.Scheme + "://" + u.Host + u.Path
		} else if strings.Contains(value, "://") { // unparsable, so its password cannot be told apart
			value = value[strings.LastIndex(value, "@")+1:]
		}
		if value != "" {
			location[name] = strings.TrimSuffix(value, "/")
		}
	}
	for _, name := range placeKeys {
		add(name, d.text(name))
	}
	add("endpoint", textOf(d.nested("endpoints")["s3"]))
	for name, raw := range d.nested("workspaces") {
		add("workspaces."+name, strings.Join(strings.Fields(string(raw)), ""))
	}
	if connection := d.text("conn_str"); strings.Contains(connection, "://") {
		add("conn_str", connection)
	} else {
		add("conn_str", strings.Join(connectionPart().FindAllString(connection, -1), " "))
	}
	return location
}
