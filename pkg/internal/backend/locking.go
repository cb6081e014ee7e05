package backend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"terraform-resource/pkg/internal/engine"
)

// MissingLock returns, as it is written in advice, the setting that would make
// the backend lock its state. It returns "" if the backend locks or may do so.
func (d Definition) MissingLock(env map[string]string, e *engine.Engine) string {
	settings, known := d.withFlags(env)
	if !known {
		return ""
	}
	switch d.Type {
	case "s3":
		if lockfile, _ := strconv.ParseBool(settings["use_lockfile"]); lockfile || settings["dynamodb_table"] != "" {
			return ""
		}
		if e.AtLeast("1.10") { // Terraform and OpenTofu both gained the lock file in this release
			return "`use_lockfile: true`"
		}
		return "`dynamodb_table`"
	case "http":
		if cmp.Or(settings["lock_address"], env["TF_HTTP_LOCK_ADDRESS"]) == "" {
			return "`lock_address` and `unlock_address`"
		}
	case "oss":
		if settings["tablestore_table"] == "" {
			return "`tablestore_endpoint` and `tablestore_table`"
		}
	}
	return ""
}

// withFlags returns the settings as text, laid over those of -backend-config in
// TF_CLI_ARGS*. They are not known if such a flag names a file, which may set anything.
func (d Definition) withFlags(env map[string]string) (settings map[string]string, known bool) {
	settings = map[string]string{}
	for _, flag := range engine.BackendFlags(env) {
		name, value, isPair := strings.Cut(strings.TrimPrefix(flag, "-backend-config="), "=")
		if !isPair {
			return nil, false
		}
		settings[name] = value
	}
	for name, raw := range d.Settings {
		var value any
		if json.Unmarshal(raw, &value) == nil && value != nil {
			settings[name] = fmt.Sprint(value)
		}
	}
	return settings, true
}
