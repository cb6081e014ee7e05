package backend

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// traits are how one type of backend differs from the rest. The zero value describes most.
type traits struct {
	// hosted is HCP Terraform or one like it. It has no default workspace, and holds variables of its own.
	hosted bool
	// cloudBlock is configured by a `cloud` block, which takes no -backend-config.
	cloudBlock bool
	// local keeps its states in files on this machine.
	local bool

	// variablePrefixes start the names of the environment variables that the backend reads.
	variablePrefixes []string
	// placeVariables maps each setting that says where the state is to the variable that can supply it.
	placeVariables map[string]string
	// address names the object or row of a workspace's state, from settings that hold no credential.
	address func(d Definition, workspace string) string

	// listingHidesFailure answers "only default" when its listing is denied.
	listingHidesFailure bool
	// emptyIsDamaged refuses a stored object without content, which elsewhere stands for no state.
	emptyIsDamaged bool
	// defaultNeedsRow lacks even the default workspace until it is created, on engines without PgHasDefault.
	defaultNeedsRow bool
	// mayKeepDigest is s3, which with `dynamodb_table` remembers a state whose object has been deleted.
	mayKeepDigest bool

	// versioning says what makes the bucket give old states, as it is written in advice. It is empty where nothing does.
	versioning string

	// readTakesLock locks a named workspace whenever it is opened.
	readTakesLock bool
	// lockOutlastsWorkspace can hold a lock on a workspace that it does not list.
	lockOutlastsWorkspace bool
	// unnamedLockStays keeps a lock without an id after its holder has gone. Those of pg and consul end with their connection.
	unnamedLockStays bool
	// lockBesideState is s3, whose locks can be looked for after a workspace is deleted, without creating it again.
	lockBesideState bool

	// asDefault returns a definition whose default workspace is the named one of d. A backend
	// that may lock a named workspace as it opens it needs this to read or unlock one that is locked.
	asDefault func(d Definition, workspace string, env environ.Environ) (Definition, bool)
	// missingLock returns the setting that would turn locking on, as it is written in advice, or "" if it is on.
	missingLock func(settings map[string]string, env environ.Environ, engine toolchain.Features) string
	// removeLockCommand removes a lock that no engine can.
	removeLockCommand func(d Definition, workspace string) string
	// whereLockIs completes "remove" for a backend that has no such command.
	whereLockIs string
	// brokenNameRule returns the backend's own rule that a workspace's name breaks, or "".
	brokenNameRule func(workspace string) string
}

var traitsByType = map[string]traits{
	"s3": {
		listingHidesFailure: true, mayKeepDigest: true, lockBesideState: true, asDefault: s3AsDefault, missingLock: s3MissingLock,
		address: s3Address, variablePrefixes: []string{"AWS_"},
		versioning: "turn on the bucket's versioning, and allow s3:ListBucketVersions and s3:GetObjectVersion",
	},
	"gcs": {
		emptyIsDamaged: true, lockOutlastsWorkspace: true, removeLockCommand: gcsRemoveLock,
		address: gcsAddress, variablePrefixes: []string{"GOOGLE_", "GCLOUD_"},
		versioning: "turn on the bucket's object versioning, and allow storage.objects.list",
	},
	"azurerm": {
		unnamedLockStays: true, removeLockCommand: azureRemoveLock,
		address: azureAddress, variablePrefixes: []string{"ARM_"},
		versioning: "turn on the account's blob versioning or set `snapshot: true` in `backend_config`, and allow listing the container",
	},
	"pg": {
		emptyIsDamaged: true, defaultNeedsRow: true, whereLockIs: "its PostgreSQL connection, with which the lock ends.",
		address: pgAddress, variablePrefixes: []string{"PG"},
		placeVariables: map[string]string{"conn_str": "PG_CONN_STR", "schema_name": "PG_SCHEMA_NAME", "table_name": "PG_TABLE_NAME"},
	},
	"consul": {
		readTakesLock: true, asDefault: consulAsDefault, missingLock: consulMissingLock,
		address: consulAddress, variablePrefixes: []string{"CONSUL_"},
	},
	"http": {
		unnamedLockStays: true, missingLock: httpMissingLock, whereLockIs: "the lock on the server in `lock_address`.",
		address: httpAddress, variablePrefixes: []string{"TF_HTTP_"}, placeVariables: map[string]string{"address": "TF_HTTP_ADDRESS"},
	},
	"kubernetes": {
		lockOutlastsWorkspace: true, removeLockCommand: kubernetesRemoveLock, brokenNameRule: kubernetesBrokenNameRule,
		address: kubernetesAddress, variablePrefixes: []string{"KUBE"}, placeVariables: map[string]string{"namespace": "KUBE_NAMESPACE"},
	},
	"cloud": {
		hosted: true, cloudBlock: true, address: hostedAddress, variablePrefixes: []string{"TF_TOKEN_"},
		placeVariables: map[string]string{"organization": "TF_CLOUD_ORGANIZATION", "hostname": "TF_CLOUD_HOSTNAME"},
	},
	"remote": {hosted: true, address: hostedAddress, variablePrefixes: []string{"TF_TOKEN_"}},
	"oss":    {missingLock: ossMissingLock, variablePrefixes: []string{"ALICLOUD_", "ALIBABA_"}},
	"local":  {local: true, address: localAddress},
}

func (d Definition) traits() traits { return traitsByType[d.Type] }

func s3AsDefault(d Definition, workspace string, env environ.Environ) (Definition, bool) {
	// A -backend-config flag may set another prefix.
	return d.With("key", s3Key(d, workspace)), d.text("key") != "" && len(env.BackendFlags()) == 0
}

func consulAsDefault(d Definition, workspace string, _ environ.Environ) (Definition, bool) {
	return d.With("path", consulPath(d, workspace)), d.text("path") != ""
}

func s3MissingLock(settings map[string]string, _ environ.Environ, engine toolchain.Features) string {
	switch {
	case isTrue(settings["use_lockfile"]), settings["dynamodb_table"] != "":
		return ""
	case engine.S3LockFile:
		return "`use_lockfile: true`"
	}
	return "`dynamodb_table`"
}

func consulMissingLock(settings map[string]string, _ environ.Environ, _ toolchain.Features) string {
	if isTrue(cmp.Or(settings["lock"], "true")) {
		return ""
	}
	return "`lock: true`"
}

func httpMissingLock(settings map[string]string, env environ.Environ, _ toolchain.Features) string {
	if settings["lock_address"] != "" || env.Get("TF_HTTP_LOCK_ADDRESS") != "" {
		return ""
	}
	return "`lock_address` and `unlock_address`"
}

func ossMissingLock(settings map[string]string, _ environ.Environ, _ toolchain.Features) string {
	if settings["tablestore_table"] != "" {
		return ""
	}
	return "`tablestore_endpoint` and `tablestore_table`"
}

// isTrue reads a setting as the engine converts text to a boolean.
func isTrue(setting string) bool { return setting == "true" || setting == "1" }

func gcsRemoveLock(d Definition, workspace string) string {
	return fmt.Sprintf("gcloud storage rm gs://%s.tflock", path.Join(d.text("bucket"), d.text("prefix"), workspace))
}

func azureRemoveLock(d Definition, workspace string) string {
	return fmt.Sprintf("az storage blob lease break --account-name %s --container-name %s --blob-name %s",
		d.text("storage_account_name"), d.text("container_name"), shell.Quote(azureBlob(d, workspace)))
}

// MissingLock returns, as it is written in advice, the setting that would make
// the backend lock its state. It returns "" if the backend locks or may do so.
func (d Definition) MissingLock(env environ.Environ, engine toolchain.Features) string {
	missingLock := d.traits().missingLock
	if missingLock == nil {
		return ""
	}
	settings := map[string]string{}
	for _, flag := range env.BackendFlags() {
		name, value, isPair := strings.Cut(flag.Value, "=")
		if !isPair { // it names a file, which may set anything
			return ""
		}
		settings[name] = value
	}
	for name, raw := range d.Settings {
		if string(raw) != "null" {
			settings[name] = strings.Trim(string(raw), `"`)
		}
	}
	return missingLock(settings, env, engine)
}
