package backend

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/environ"
)

// A locator is a version's `backend` field, such as {"s3":{"bucket":"acme","key":"app"}}. Concourse shows it
// to everybody, so it holds only the settings that are listed here. No backend uses one of these names for a credential.
var (
	// findingKeys say where the state is.
	findingKeys = append([]string{
		"config_context", "config_context_cluster", "conn_str", "domain", "endpoints", "environment", "metadata_host", "region",
		"repo", "resource_group_name", "scheme", "subpath", "subscription_id", "url", "workspaces",
	}, placeKeys...)
	// reachingKeys say how to get at it.
	reachingKeys = []string{
		"allowed_account_ids", "assume_role", "client_id", "config_context_auth_info", "config_path", "config_paths", "dynamodb_endpoint",
		"dynamodb_table", "encrypt", "forbidden_account_ids", "force_path_style", "gzip", "iam_endpoint", "impersonate_service_account",
		"impersonate_service_account_delegates", "in_cluster_config", "index_name", "insecure", "kms_encryption_key", "load_config_file", "lock",
		"lookup_blob_endpoint", "msi_endpoint", "profile", "role_arn", "session_name", "skip_cert_verification", "skip_credentials_validation",
		"skip_index_creation", "skip_metadata_api_check", "skip_region_validation", "skip_requesting_account_id", "skip_s3_checksum",
		"skip_schema_creation", "skip_table_creation", "snapshot", "sts_endpoint", "sts_region", "tenant_id", "use_aks_workload_identity",
		"use_azuread_auth", "use_cli", "use_dualstack_endpoint", "use_fips_endpoint", "use_lockfile", "use_msi", "use_oidc", "use_path_style",
	}
	// publicMembers are what a locator holds of a setting that is a map.
	publicMembers = map[string][]string{
		"assume_role": {"duration", "role_arn", "session_name"},
		"endpoints":   {"dynamodb", "iam", "s3", "sso", "sts"},
		"workspaces":  {"name", "prefix", "project", "tags"},
	}
	// publicConnection is what it holds of pg's conn_str.
	publicConnection = []string{"dbname", "host", "port", "sslmode", "user"}
)

// defaultlessKeys are finding keys whose absence names no place: the put had no need of them, or had them from its environment or a kubeconfig.
var defaultlessKeys = []string{"config_context", "config_context_cluster", "host", "region", "resource_group_name", "subscription_id"}

// lockKeys say where a state's lock is, so they move with the state.
var lockKeys = []string{"dynamodb_table", "use_lockfile"}

// writingKeys make no difference to a step that only reads, so a locator leaves them out and a get does not miss them.
var writingKeys = []string{
	"acl", "kms_key_id", "labels", "lock_address", "lock_method", "lock_tags", "max_retries", "retry_max", "retry_mode",
	"retry_wait_max", "retry_wait_min", "state_tags", "tablestore_endpoint", "tablestore_table", "unlock_address", "unlock_method", "update_method",
}

// Locator returns the version's `backend` field for this backend.
func (d Definition) Locator(env environ.Environ) string {
	settings := d.withVariables(env).public(slices.Concat(findingKeys, reachingKeys))
	return string(encode(map[string]map[string]json.RawMessage{d.Type: settings}))
}

// SamePlace reports whether a reader's backend leads to the states of d. Each has its own environment.
func (d Definition) SamePlace(env environ.Environ, reader Definition, readerEnv environ.Environ) bool {
	return d.Type == reader.Type && len(d.withVariables(env).movedFrom(reader.withVariables(readerEnv))) == 0
}

// movedFrom names the settings by which d puts its states elsewhere than a reader would look.
func (d Definition) movedFrom(reader Definition) []string {
	here, there := d.public(findingKeys), reader.public(findingKeys)
	var names []string
	for _, name := range findingKeys {
		switch {
		case slices.Equal(here[name], there[name]):
		case here[name] == nil && slices.Contains(defaultlessKeys, name):
		case name == "conn_str" && sameDatabase(textOf(here[name]), textOf(there[name])):
		default:
			names = append(names, name)
		}
	}
	return names
}

// Overrides names the settings with which a module's block says where its state is, and which d has otherwise.
func (d Definition) Overrides(block Definition) []string {
	here, there := d.Location(), block.Location()
	delete(there, "backend_type") // a type alone is no place
	maps.DeleteFunc(there, func(name, value string) bool { return d.Type == block.Type && here[name] == value })
	return slices.Sorted(maps.Keys(there))
}

// ErrQueryWithheld is about an address whose query may hold a token, and may also say which state is meant.
var ErrQueryWithheld = errors.New("the state's address has a query, which a version does not hold")

// Follow returns the backend that a locator names. d gives the credentials, and wins in all that does not say where the state is.
func (d Definition) Follow(locator string, env environ.Environ) (Definition, error) {
	var byType map[string]map[string]json.RawMessage
	if json.Unmarshal([]byte(locator), &byType) != nil || len(byType) != 1 {
		return d, errors.New("`version.backend` is not as a put writes it")
	}
	named := Definition{Type: slices.Collect(maps.Keys(byType))[0]}
	named.Settings = byType[named.Type]
	if d.Type != "" && d.Type != named.Type { // its settings are another backend's
		d.Settings = nil
	}
	d.Type = named.Type
	d = d.withVariables(env)

	settings := named.public(reachingKeys)
	maps.Copy(settings, d.Settings)
	there := named.public(slices.Concat(findingKeys, lockKeys))
	moved := named.movedFrom(d) // d keeps the others, which may have a password inside
	if len(moved) > 0 {
		moved = append(moved, lockKeys...)
	}
	for _, name := range moved {
		switch {
		case there[name] == nil:
			delete(settings, name)
		case name == "address" && strings.HasSuffix(textOf(there[name]), "?"):
			return d, ErrQueryWithheld
		case name == "conn_str" && given(settings[name]):
			settings[name] = encode(withLoginOf(textOf(there[name]), textOf(settings[name])))
		default:
			settings[name] = there[name]
		}
	}
	return Definition{Type: named.Type, Settings: settings}, nil
}

// Lacks names the settings of a put's backend that a reader with d would be without, in whole or in part.
func (d Definition) Lacks(put Definition) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(put.Settings)) {
		whole, here := put.Settings[name], d.Settings[name]
		if !given(whole) || slices.Contains(writingKeys, name) {
			continue
		}
		public := publicPart(name, whole)
		onlyPublicPart := !sameJSON(whole, public) && sameJSON(here, public)
		// A query may say which state is meant, and no version shows it.
		otherQuery := name == "address" && strings.HasSuffix(textOf(public), "?") && !sameJSON(here, whole)
		path := textOf(whole)
		inRepository := name == "config_path" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") && sameJSON(here, whole)
		if !given(here) || onlyPublicPart || otherQuery || inRepository {
			names = append(names, name)
		}
	}
	return names
}

// Reads reports whether the backend takes anything from a variable of this name.
func (d Definition) Reads(variable string) bool {
	return variable == "TF_ENCRYPTION" || slices.ContainsFunc(d.traits().variablePrefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

var addressVariable = lazy.Regexp(`^(AWS_ENDPOINT_URL(_S3)?|AWS_S3_ENDPOINT|GOOGLE_(BACKEND_)?STORAGE_CUSTOM_ENDPOINT|PG(HOST|PORT|DATABASE)|CONSUL_HTTP_ADDR|KUBE_(HOST|CTX))$`)

// MovesWith reports whether a variable that no locator records can lead the backend to another server.
func (d Definition) MovesWith(variable string) bool {
	return d.Reads(variable) && addressVariable().MatchString(variable)
}

// withVariables spells out the settings which the environment supplies and which say where the state is.
func (d Definition) withVariables(env environ.Environ) Definition {
	for name, variable := range d.traits().placeVariables {
		if !given(d.Settings[name]) && env.Get(variable) != "" {
			d = d.With(name, env.Get(variable))
		}
	}
	return d
}

func given(raw json.RawMessage) bool { return raw != nil && string(raw) != "null" }

// encode returns compact JSON with sorted keys, for a value that was decoded from JSON.
func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

func sameJSON(a, b json.RawMessage) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && slices.Equal(encode(first), encode(second))
}
