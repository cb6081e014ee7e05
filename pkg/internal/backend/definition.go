package backend

import (
	"cmp"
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

// Hosted reports whether the backend is HCP Terraform or one like it.
func (d Definition) Hosted() bool { return d.Type == "remote" || d.Type == "cloud" }

// fixedName is the one workspace that a hosted backend is tied to, if it is.
func (d Definition) fixedName() string {
	name, _ := config.SingleState(d.Type, d.Settings)
	return name
}

// prefix is what the remote backend puts before the name of each workspace.
func (d Definition) prefix() string {
	if d.Type != "remote" {
		return ""
	}
	return textOf(d.nested("workspaces")["prefix"])
}

// HasWorkspaces reports whether the backend can hold more than one state.
func (d Definition) HasWorkspaces() bool {
	_, single := config.SingleState(d.Type, d.Settings)
	return !single
}

// Accepts explains an environment name that the backend cannot hold.
func (d Definition) Accepts(env string) error {
	switch {
	case !d.HasWorkspaces() && env != Default && env != d.fixedName():
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this %s backend holds one state, so it cannot hold an environment named %q", d.Type, env),
			Advice:  "Use `env_name: default` or no name, with one resource for each state.",
		}
	case !config.ValidWorkspace(env):
		return &diagnose.Problem{
			Summary: fmt.Sprintf("engines do not accept %q as the name of a workspace", env),
			Advice:  "Keep `env_name` to ASCII letters, digits and - _ . ~ + = @ : $ &",
		}
	case d.Hosted() && d.HasWorkspaces() && env == Default:
		return &diagnose.Problem{
			Summary: fmt.Sprintf("a %s backend with a prefix or tags has no workspace named %q", d.Type, env),
			Advice:  "Set another `env_name`, or name one workspace in `backend_config.workspaces.name`.",
		}
	case d.prefix() != "" && strings.HasPrefix(env, d.prefix()):
		// The engine would not add the prefix again, yet strips it from its listing.
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the name %q starts with backend_config.workspaces.prefix", env),
			Advice:  fmt.Sprintf("The engine adds the prefix itself. Use the name %q, which is the same workspace.", strings.TrimPrefix(env, d.prefix())),
		}
	case d.Type == "local" && d.text(localKey(env)) == "":
		return &diagnose.Problem{
			Summary: fmt.Sprintf("backend_config.%s is missing, so the state of %q would be lost", localKey(env), env),
			Advice:  "Set it to an absolute path. The local backend keeps `default` at `path`, and other environments under `workspace_dir`.",
		}
	}
	return nil
}

func localKey(env string) string {
	if env == Default {
		return "path"
	}
	return "workspace_dir"
}

// workspace returns the engine's name for an environment.
func (d Definition) workspace(env string) string {
	switch {
	case d.HasWorkspaces():
		return env
	case d.Type == "cloud":
		return d.fixedName()
	}
	return Default
}

// Tokens returns the token of a cloud block by host. It reaches the engine as
// a registry token, because the block itself is written among the inputs.
func (d Definition) Tokens(env map[string]string) map[string]string {
	if d.Type != "cloud" || d.text("token") == "" {
		return nil
	}
	return map[string]string{d.cloudHost(env): d.text("token")}
}

func (d Definition) cloudHost(env map[string]string) string {
	return cmp.Or(d.text("hostname"), env["TF_CLOUD_HOSTNAME"], "app.terraform.io")
}

// byPrefix returns a remote backend that lists this one's only workspace, and
// its name there. A backend that names its workspace cannot list, and creates
// the workspace in init; with a prefix it does the opposite.
func (d Definition) byPrefix(env map[string]string) (remote Definition, workspace string, ok bool) {
	name := d.fixedName()
	cut := len(name) - 1
	if cut < 2 { // the rest must not start with the prefix
		return d, "", false
	}
	remote = Definition{Type: "remote", Settings: maps.Clone(d.Settings)}
	if d.Type == "cloud" {
		remote = Definition{Type: "remote"}.With("hostname", d.cloudHost(env)).
			With("organization", cmp.Or(d.text("organization"), env["TF_CLOUD_ORGANIZATION"]))
	}
	remote.Settings["workspaces"], _ = json.Marshal(map[string]string{"prefix": name[:cut]}) // strings always encode
	return remote, name[cut:], true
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

// asDefault returns a definition whose default workspace is this one's named
// workspace. These backends lock a named workspace as they open it, which
// gets in the way of reading or unlocking one that is locked.
func (d Definition) asDefault(workspace string) (Definition, bool) {
	switch {
	case workspace == Default:
	case d.Type == "consul" && d.text("path") != "":
		return d.With("path", d.text("path")+"-env:"+workspace), true
	case d.Type == "s3" && d.text("key") != "":
		prefix := "env:"
		if raw, set := d.Settings["workspace_key_prefix"]; set && string(raw) != "null" {
			prefix = textOf(raw)
		}
		return d.With("key", strings.TrimPrefix(prefix+"/"+workspace+"/"+d.text("key"), "/")), true
	}
	return d, false
}
