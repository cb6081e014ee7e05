package resource

import "encoding/json"

// Request is the JSON that Concourse sends. The keys of Source and Params are listed in docs/reference.md.
type Request struct {
	Source  json.RawMessage `json:"source"`
	Params  json.RawMessage `json:"params,omitempty"`
	Version Version         `json:"version,omitzero"`
}

// Version names one state of an environment, a saved plan, or a destroy.
type Version struct {
	EnvName string `json:"env_name"`
	// Serial and Lineage name a state in a backend.
	Serial  string `json:"serial"`
	Lineage string `json:"lineage,omitempty"`
	// LastModified takes their place with `storage`. It is a time in RFC 3339.
	LastModified string `json:"last_modified,omitempty"`
	// PlanOnly is "true" for a saved plan, and PlanChecksum is then the SHA-256 of its plan file.
	PlanOnly     string `json:"plan_only,omitempty"`
	PlanChecksum string `json:"plan_checksum,omitempty"`
	// PlanName is set for a named plan.
	PlanName string `json:"plan_name,omitempty"`
	// Destroyed names the state that a destroy ended, so that no two destroys have the same version.
	Destroyed string `json:"destroyed,omitempty"`
	// Backend says where the state is if `source` does not: it is JSON with the backend's type, and no credential.
	Backend string `json:"backend,omitempty"`
	// Workspace is set if the put's params had one.
	Workspace string `json:"workspace,omitempty"`
}

// IsPlan reports whether a put with plan_only made the version.
func (v Version) IsPlan() bool { return v.PlanOnly == "true" }

// IsDestroy reports whether the version names no state at all.
func (v Version) IsDestroy() bool {
	return v.Destroyed != "" || !v.IsPlan() && v.Serial == "" && v.LastModified == ""
}

// Field is one line of the metadata that Concourse shows beside a version.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Response is the answer of Get and Put.
type Response struct {
	Version  Version `json:"version"`
	Metadata []Field `json:"metadata"`
}
