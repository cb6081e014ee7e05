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
	Apply   Action = "apply"
	Destroy Action = "destroy"
	Refresh Action = "refresh"
	Drift   Action = "drift"
	Unlock  Action = "unlock"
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
	BackendType         string
	BackendConfig       map[string]json.RawMessage
	Storage             *Bucket
	MigratedFromStorage *Bucket
	AllowLocalBackend   bool
	DirectRead          bool

	EnvName            string
	EnvNameFile        string
	GenerateRandomName bool
	Env                map[string]string

	Engine            string
	EngineVersion     string
	EngineMirror      string
	ProviderMirror    string
	PluginDir         string
	Lockfile          string
	Migrations        []state.Migration
	MigrateProviders  bool
	PrivateKey        string
	KnownHosts        string
	GitCredentials    []GitCredential
	RegistryTokens    map[string]string
	PlanEncryptionKey string

	TerraformSource     string
	SourceVars          map[string]json.RawMessage
	ParamsVars          map[string]json.RawMessage
	VarFiles            []string
	VarsFromFiles       map[string]string
	StrictVars          bool
	ImportFiles         []string
	OverrideFiles       []string
	ModuleOverrideFiles []ModuleOverride

	Action           Action
	Targets          []string
	Replace          []string
	Refresh          *bool
	Parallelism      *int
	LockTimeout      *time.Duration
	LockID           string
	DeleteOnFailure  bool
	Protect          []string
	MaxDestroy       *int
	PlanOnly         bool
	PlanRun          bool
	PlanChecksumFile string
	OnChangedInputs  InputPolicy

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
