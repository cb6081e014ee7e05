package backend

import (
	"cmp"
	"encoding/json"
	"maps"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/environ"
)

// Hosted reports whether the backend is HCP Terraform or one like it.
func (d Definition) Hosted() bool { return d.traits().hosted }

// fixedName is the one workspace that a hosted backend is tied to, if it is.
func (d Definition) fixedName() string {
	name, _ := config.SingleState(d.Type, d.Settings)
	return name
}

// prefix is what the remote backend puts before the name of each workspace.
func (d Definition) prefix() string { return textOf(d.nested("workspaces")["prefix"]) }

// Tokens returns the token of a cloud block by host. It reaches the engine as
// a registry token, because the block itself is written among the inputs.
func (d Definition) Tokens(env environ.Environ) map[string]string {
	if !d.traits().cloudBlock || d.text("token") == "" {
		return nil
	}
	return map[string]string{d.cloudHost(env): d.text("token")}
}

func (d Definition) settingsWithoutToken() map[string]json.RawMessage {
	settings := maps.Clone(d.Settings)
	delete(settings, "token")
	return settings
}

func (d Definition) cloudHost(env environ.Environ) string {
	return cmp.Or(d.text("hostname"), env.Get("TF_CLOUD_HOSTNAME"), "app.terraform.io")
}

// byPrefix returns a remote backend that lists this one's only workspace, and
// its name there. A backend that names its workspace cannot list, and creates
// the workspace in init; one with a prefix can list, and creates nothing.
func (d Definition) byPrefix(env environ.Environ) (remote Definition, workspace string, possible bool) {
	name := d.fixedName()
	cut := len(name) - 1
	// The engine does not add the prefix to a name that starts with it, so the prefix must be the longer part.
	if cut < 2 {
		return d, "", false
	}
	remote = Definition{Type: "remote", Settings: maps.Clone(d.Settings)}
	if d.traits().cloudBlock {
		organization := cmp.Or(d.text("organization"), env.Get("TF_CLOUD_ORGANIZATION"))
		remote = Definition{Type: "remote"}.With("hostname", d.cloudHost(env)).With("organization", organization)
	}
	remote.Settings["workspaces"], _ = json.Marshal(map[string]string{"prefix": name[:cut]}) // strings always encode
	return remote, name[cut:], true
}
