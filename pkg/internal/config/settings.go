// Package config defines every key of source and params once, and derives the
// decoding, the validation, the JSON Schema and the reference tables from that.
package config

import (
	"encoding/json"
	"time"

	"terraform-resource/pkg/internal/state"
)

// Verb is the step that a request is for.
type Verb int

// The three steps.
const (
	Check Verb = iota
	Get
	Put
)

// Action is what a put does.
type Action string

// The actions.
const (
	ActionApply   Action = "apply"
	ActionDestroy Action = "destroy"
	ActionRefresh Action = "refresh"
	ActionDrift   Action = "drift"
	ActionUnlock  Action = "unlock"
	ActionDiscard Action = "discard"
)

// InputPolicy is what plan_run does about changed inputs.
type InputPolicy string

// The values of on_changed_inputs that let a put go on.
const (
	RestoreOnChange InputPolicy = "restore"
	WarnOnChange    InputPolicy = "warn"
)

// Settings is source merged with params. The keys table documents each field.
type Settings struct {
	State
	Naming
	Plans
	Tools
	Root
	Output
	Env      map[string]string
	EnvFiles map[string]string
	OIDC     OIDC

	// These reach a put only as its Task.
	change           Change
	planOnly         bool
	planRun          bool
	requirePlan      bool
	planChecksumFile string
	onChangedInputs  InputPolicy
	deleteOnFailure  bool
	driftIgnore      []string
	lockID           string
}

// State says where states and saved plans are kept.
type State struct {
	BackendType         string
	BackendConfig       map[string]json.RawMessage
	BackendFiles        []string
	Storage             *Bucket
	MigratedFromStorage *Bucket
	AllowLocalBackend   bool
	DirectRead          bool
	PlanEncryptionKey   string
	PlanBackendType     string
	PlanBackendConfig   map[string]json.RawMessage
}

// Naming says which environment a step is about.
type Naming struct {
	EnvName            string
	EnvNameFile        string
	GenerateRandomName bool
	Workspace          string
}

// Tools says which engine runs, and how. Steps without a module need these too.
type Tools struct {
	Engine         string
	EngineVersion  string
	EngineMirror   string
	RegistryTokens map[string]string
	LockTimeout    *time.Duration
}

// Root is a root module with all that it needs to run.
type Root struct {
	TerraformSource     string
	OverrideFiles       []string
	ModuleOverrideFiles []ModuleOverride
	ImportFiles         []string
	PlanInputs          []string

	SourceVars    map[string]json.RawMessage
	ParamsVars    map[string]json.RawMessage
	VarFiles      []string
	VarsFromFiles map[string]string
	StrictVars    bool

	ProviderMirror   string
	PluginDir        string
	Lockfile         string
	Migrations       []state.Migration
	MigrateProviders bool

	PrivateKey     string
	KnownHosts     string
	GitCredentials []GitCredential
}

// Output says what a get writes.
type Output struct {
	OutputStatefile bool
	OutputPlanfile  bool
	OutputModule    string
	StrictVersion   bool
}

// Bucket is the value of storage or migrated_from_storage.
type Bucket struct {
	Driver               string
	Bucket               string
	Path                 string
	AccessKeyID          string
	SecretAccessKey      string
	Region               string
	Endpoint             string
	ServerSideEncryption string
	KMSKeyID             string
	SigningV2            bool
	SigningV4            bool
}

// GitCredential is one entry of git_credentials.
type GitCredential struct{ Host, Username, Password string }

// ModuleOverride is one entry of module_override_files.
type ModuleOverride struct{ Src, Dst string }
