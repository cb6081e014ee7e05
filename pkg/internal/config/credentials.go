package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// OIDC is a token, and whom each cloud should exchange it for.
type OIDC struct {
	Token string
	Roles
}

// Roles are the members of oidc that are no secret.
type Roles struct {
	AWSRoleARN        string
	GCPProvider       string
	GCPServiceAccount string
	AzureClientID     string
	AzureTenantID     string
}

var (
	roleARN        = lazy.Regexp(`^(arn:\S+)$`)
	gcpProvider    = lazy.Regexp(`^(?:(?:https:)?//iam\.googleapis\.com/)?(projects/\d+/locations/[\w-]+/workloadIdentityPools/[\w-]+/providers/[\w-]+)$`)
	serviceAccount = lazy.Regexp(`^([\w.-]+@[\w.-]+)$`)
	azureID        = lazy.Regexp(`^([\w.-]+)$`)
)

// malformedKey does not show the key, because a slip in YAML makes a secret part of it.
const malformedKey = "has a key that is not a name; look for a missing space after a colon"

// oidcKeys refuses an empty role, which would leave the put with the role of source, or with that of the worker.
func oidcKeys(o *OIDC) []key {
	const providerName = "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME"
	token := parsed("string", "text", scalarSchema, func(text string) bool { o.Token = strings.TrimSpace(text); return true })
	return []key{
		member("token", token, 0, "The token, such as `((idtoken:token))`. It belongs under `params` and `get_params`."),
		member("aws_role_arn", matching(&o.AWSRoleARN, roleARN, "an ARN such as arn:aws:iam::123456789012:role/deploy"), neverBlank, "The AWS role to assume."),
		member("gcp_provider", matching(&o.GCPProvider, gcpProvider, "of the form "+providerName), neverBlank, "Google Cloud's workload identity provider: `"+providerName+"`."),
		member("gcp_service_account", matching(&o.GCPServiceAccount, serviceAccount, "the e-mail address of a service account"), neverBlank, "The e-mail address of a service account to act as. It needs `gcp_provider`."),
		member("azure_client_id", matching(&o.AzureClientID, azureID, "a client id"), neverBlank, "The application or managed identity in Entra ID. It needs `azure_tenant_id`."),
		member("azure_tenant_id", matching(&o.AzureTenantID, azureID, "a tenant id"), neverBlank, "Its tenant."),
	}
}

// matching is text of a certain form. The field receives the pattern's first group.
func matching(field *string, pattern func() *regexp.Regexp, expected string) value {
	return parsed("string", expected, scalarSchema, func(text string) bool {
		*field = strings.TrimSpace(text) // a key that is malformed must not also be reported as missing
		match := pattern().FindStringSubmatch(*field)
		if match != nil {
			*field = match[1]
		}
		return match != nil
	})
}

// oidc merges into what an earlier section set. It refuses an unknown member, since to ignore a role is to act as someone else.
func oidc(field *OIDC) value {
	members := func() []key { return oidcKeys(field) }
	return value{name: "map", members: members, schema: func() schema { return recordSchema(members(), anywhere) }, decode: func(r *report, path string, raw json.RawMessage) {
		r.strictRecord(path, r.object(path, raw), members())
	}}
}

// envFiles merges into what an earlier section set, where an empty entry removes one.
func envFiles(field *map[string]string) value {
	content := either(scalarSchema(), schema{"type": "object"})
	return value{name: "map", schema: func() schema { return mapSchema(content) }, decode: func(r *report, path string, raw json.RawMessage) {
		merged := map[string]string{}
		maps.Copy(merged, *field)
		entries := r.object(path, raw)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			text, isScalar := scalar(entries[name])
			switch {
			case !settingName().MatchString(name):
				r.fault(path, malformedKey)
			case unset(entries[name]) && merged[name] != "":
				delete(merged, name)
			case unset(entries[name]):
				r.fault(path+"."+name, "is empty; remove it or fill it in")
			case isScalar:
				merged[name] = text
			case entries[name][0] == '{': // a credential manager hands over a JSON document as a map
				merged[name] = string(entries[name])
			default:
				r.wrongType(path+"."+name, "the content of a file", entries[name])
			}
		}
		*field = merged
	}}
}

func (r *report) validateCredentials(s *Settings) {
	for _, name := range slices.Sorted(maps.Keys(s.EnvFiles)) {
		if s.Env[name] != "" {
			r.fault("env_files."+name, "is also set in `env`; keep one")
		}
		if strings.HasPrefix(name, "TF_VAR_") && s.planOnly && r.verb == Put {
			r.warnings = append(r.warnings, "env_files."+name+" names a file that is gone when the saved plan runs, and the plan keeps that path unless the variable is ephemeral. Pass the content in `vars` instead.")
		}
	}

	hasRole := s.OIDC.Roles != Roles{}
	if s.OIDC.Token == "" {
		// Whether a get or a check needs a token depends on where the state is.
		if hasRole && r.verb == Put {
			r.fault("params.oidc.token", "is missing or empty; `oidc` names a role, and this put has no token to exchange for it")
		}
		return
	}
	if !hasRole {
		r.fault(r.at("token"), "has no role to be exchanged for; set aws_role_arn, gcp_provider, or azure_client_id and azure_tenant_id in `oidc`")
	}
	for _, pair := range [][2]string{{"gcp_service_account", "gcp_provider"}, {"azure_client_id", "azure_tenant_id"}, {"azure_tenant_id", "azure_client_id"}} {
		if name, needed := pair[0], pair[1]; r.given(name) && !r.given(needed) {
			r.fault(r.at(name), "needs `oidc.%s` too", needed)
		}
	}
}

// EnvFilesOnlyInParams names the variables of env_files that source lacks.
func (d Decoded) EnvFilesOnlyInParams() []string {
	names := slices.Sorted(maps.Keys(d.EnvFiles))
	return slices.DeleteFunc(names, func(name string) bool { return d.source.EnvFiles[name] != "" })
}

// RolesOnlyInParams returns the roles of oidc in those clouds for which source has none.
func (d Decoded) RolesOnlyInParams() Roles {
	roles, source := d.OIDC.Roles, d.source.OIDC
	if source.AWSRoleARN != "" {
		roles.AWSRoleARN = ""
	}
	if source.GCPProvider != "" {
		roles.GCPProvider, roles.GCPServiceAccount = "", ""
	}
	if source.AzureClientID != "" {
		roles.AzureClientID, roles.AzureTenantID = "", ""
	}
	return roles
}
