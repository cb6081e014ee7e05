package backend

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/secret"
)

// Fingerprint tells an environment's state from every other, and stays the same when credentials change.
// Two roots may differ only in a variable or a -backend-config flag, so those count too.
func (d Definition) Fingerprint(name string, env environ.Environ) string {
	for _, flag := range env.BackendFlags() {
		if setting, value, isPair := strings.Cut(flag.Value, "="); isPair {
			d = d.With(setting, value)
		}
	}
	d = d.withVariables(env)
	location := d.Location()
	switch d.Type { // Location does not tell one of their servers from another
	case "consul":
		location["address"] = cmp.Or(location["address"], env.Get("CONSUL_HTTP_ADDR"))
	case "kubernetes":
		location["config_context"] = cmp.Or(d.text("config_context"), env.Get("KUBE_CTX"))
	}
	// An http server may tell its states apart by the query, which may also hold a token.
	if address, err := url.Parse(d.text("address")); err == nil {
		for parameter, values := range address.Query() {
			if !secret.Setting(parameter) {
				location["address?"+parameter] = values[0]
			}
		}
	}
	return Digest(location, d.Workspace(name))
}

// Digest stands for a workspace at a location. Saved plans hold it, so it must never change.
func Digest(location map[string]string, workspace string) string {
	place, _ := json.Marshal(location) // strings always encode
	return fmt.Sprintf("%.16x", sha256.Sum256(append(place, workspace...)))
}
