package config

import "strings"

// place is a set of the sections that a key may stand in.
type place int

const (
	inSource place = 1 << iota
	inPut
	inGet

	// A put key may stand under source as a default. Pipelines also repeat
	// put keys in get_params, where most mean nothing.
	anywhere = inSource | inPut | inGet
)

func (p place) String() string {
	var names []string
	for i, name := range []string{"source", "a put's params", "get_params"} {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// group is a table of the reference.
type group string

const (
	groupState     group = "State"
	groupName      group = "Environment"
	groupModule    group = "Module and variables"
	groupRun       group = "What a put does"
	groupPlans     group = "Saved plans"
	groupEngine    group = "Engine and providers"
	groupPrivate   group = "Private sources"
	groupGet       group = "Get"
	groupUngrouped group = ""
)

// key is the one definition of a key.
type key struct {
	group group
	name  string
	place place
	value value
	// byDefault is decoded like a value that the user wrote, if it is JSON; otherwise it only describes.
	byDefault string
	traits    trait
	doc       string
}

type trait int

const (
	// limiting keys narrow what a put does, so a near miss is refused: ignoring it would do more than was asked.
	limiting trait = 1 << iota
	required
	// neverBlank keys lift a limit when they are unset, so an empty ((variable)) is refused.
	neverBlank
	// neverNull keys refuse a key without a value too. Pipelines may rely on null for the others.
	neverNull
)

// keys binds every key to its field of s. vars is where this section's `vars` go.
func keys(s *Settings, vars value) []key {
	return []key{
		{groupState, "backend_type", anywhere, text(&s.BackendType), "", 0, "The backend that holds the state, such as `s3` or `gcs`, or `cloud`. It replaces any backend block in the module. With neither this nor `storage`, a put uses [the module's own block](adopting.md)."},
		{groupState, "backend_config", anywhere, rawMap(&s.BackendConfig), "", 0, "The backend's own settings, passed on with types and nesting intact. Without `backend_type`, `params` and `source` merge by name."},
		{groupState, "backend_config_files", anywhere, textList(&s.BackendFiles), "", limiting | neverBlank | neverNull, "Files as the engine's `-backend-config` takes them. Later ones win, and `backend_config` wins over all."},
		{groupState, "storage", inSource, bucket(&s.Storage), "", 0, "Keeps state as plain objects in an S3 bucket, without a backend and without locking."},
		{groupState, "migrated_from_storage", inSource, bucket(&s.MigratedFromStorage), "", 0, "The settings that were under `storage`. Each put moves its environment's state from that bucket into the backend."},
		{groupState, "allow_local_backend", anywhere, flag(&s.AllowLocalBackend), "false", 0, "Permits `backend_type: local` with absolute paths, for trials outside Concourse."},
		{groupState, "direct_read", anywhere, flag(&s.DirectRead), "true", 0, "With `false`, the engine does all reading of the state, which is slower; see [direct reads](backends.md#direct-reads)."},

		{groupName, "env_name", anywhere, text(&s.EnvName), "", limiting, "The environment's name, which is also its workspace. Check follows the one under `source`."},
		{groupName, "env_name_file", anywhere, text(&s.EnvNameFile), "", limiting, "A file that holds the name. It wins over `env_name` and `generate_random_name`."},
		{groupName, "generate_random_name", anywhere, flag(&s.GenerateRandomName), "false", limiting, "Makes up an unused name of two words. It wins over `env_name`."},
		{groupName, "workspace", anywhere, text(&s.Workspace), "the environment's name", limiting | neverBlank | neverNull, "The workspace to use. `env_name` is then [only a label](adopting.md#names-and-workspaces)."},
		{groupName, "env", anywhere, textMap(&s.Env), "", 0, "Environment variables for the engine. `params` and `source` merge by name."},
		{groupName, "env_files", anywhere, envFiles(&s.EnvFiles), "", 0, "Map of variable to content. Each becomes a private file, and the variable holds its path. `params` and `source` merge by name."},
		{groupName, "oidc", anywhere, oidc(&s.OIDC), "", limiting | neverBlank, "A token and the roles to exchange it for, in place of stored keys; see [credentials.md](credentials.md). `params` and `source` merge by name."},

		{groupModule, "terraform_source", anywhere, text(&s.TerraformSource), "", 0, "The root module's directory. Except for a destroy, it must hold configuration other than override files. With `backend_type`, `action: unlock` and `action: discard` do not need it."},
		{groupModule, "vars", anywhere, vars, "", 0, "Input variables. `params` and `source` merge by name."},
		{groupModule, "var_files", anywhere, textList(&s.VarFiles), "", 0, "Files of variables, later ones winning. They may be [HCL, YAML or JSON](variables.md#var-files)."},
		{groupModule, "vars_from_files", anywhere, textMap(&s.VarsFromFiles), "", 0, "Map of variable to a file whose text is its value."},
		{groupModule, "strict_vars", anywhere, flag(&s.StrictVars), "false", limiting, "Makes it an error, not a warning, if a variable has a duplicate key or an attribute that its type lacks."},
		{groupModule, "import_files", anywhere, textList(&s.ImportFiles), "", 0, "YAML or JSON maps of resource address to id. Addresses already in state are skipped."},
		{groupModule, "override_files", anywhere, textList(&s.OverrideFiles), "", 0, "Files to place in `terraform_source` before the run, such as `*_override.tf`."},
		{groupModule, "module_override_files", anywhere, records(&s.ModuleOverrideFiles, moduleOverrideKeys), "", 0, "Files to place in other directories, such as those of child modules."},

		{groupRun, "action", anywhere, choice(&s.change.Action, "apply|create", "destroy", "refresh", "drift", "unlock", "discard"), `"apply"`, limiting, "What the put does. `create` means `apply`. `refresh` records outside changes in the state (Terraform 0.15.4 and later), `drift` [reports them](plans.md#drift), `unlock` removes a lock, and `discard` removes a saved plan. `destroy` and `discard` are refused under `source`. A get with `destroy` writes only `name`."},
		{groupRun, "targets", anywhere, textList(&s.change.Targets), "", limiting | neverBlank, "Limits the run to these addresses and what they depend on, as `-target` does."},
		{groupRun, "replace", anywhere, textList(&s.change.Replace), "", 0, "Replaces these resources, as `-replace` does (Terraform 0.15.2 and later)."},
		{groupRun, "refresh", anywhere, optionalFlag(&s.change.Refresh), "on", 0, "`false` plans without reading the real objects first."},
		{groupRun, "parallelism", anywhere, count(&s.change.Parallelism), "the engine's", 0, "How many operations run at once."},
		{groupRun, "lock_timeout", anywhere, duration(&s.LockTimeout), "5m", 0, "How long to wait for the state lock. A bare number is seconds."},
		{groupRun, "lock_id", anywhere, text(&s.lockID), "", limiting, "The lock that `action: unlock` removes."},
		{groupRun, "delete_on_failure", anywhere, flag(&s.deleteOnFailure), "false", 0, "Destroys the environment if an apply fails after it began to change resources. The put still fails."},
		{groupRun, "protect", anywhere, textList(&s.change.Protect), "", limiting | neverBlank, "Addresses that may be neither deleted nor replaced. `*` is the only wildcard; an address covers its instances, and a module its contents."},
		{groupRun, "max_destroy", anywhere, count(&s.change.MaxDestroy), "", limiting | neverBlank, "The most deletions plus replacements allowed."},
		{groupRun, "plan_checks", anywhere, planChecks(&s.change.PlanChecks), "", limiting | neverBlank, "Programs that a plan must pass before it is saved or applied; see [policy.md](policy.md). Those under both `source` and `params` run."},
		{groupRun, "drift_ignore", anywhere, textList(&s.driftIgnore), "", 0, "Addresses that `action: drift` ignores, matched as in `protect`. `check.NAME` is a `check` block, and `output.NAME` an output."},

		{groupPlans, "plan_only", anywhere, flag(&s.planOnly), "false", limiting | neverBlank, "Saves a plan instead of applying."},
		{groupPlans, "plan_run", anywhere, flag(&s.planRun), "false", limiting, "Applies the saved plan."},
		{groupPlans, "plan_name", anywhere, text(&s.PlanName), "", limiting | neverBlank | neverNull, "Names the plan, so that an environment can have [several](pull-requests.md#named-plans). A get with this key fetches that plan, whatever the version."},
		{groupPlans, "plan_name_file", inSource | inPut, text(&s.PlanNameFile), "", limiting | neverBlank | neverNull, "A file that holds the plan's name. It wins over `plan_name`."},
		{groupPlans, "require_plan", anywhere, flag(&s.requirePlan), "false", limiting | neverBlank | neverNull, "Applies only if a saved plan has [the same changes](pull-requests.md#apply-on-merge) as a fresh one."},
		{groupPlans, "max_plan_age", anywhere, age(&s.MaxPlanAge), "", limiting | neverBlank, "Such as `12h` or `7d`. `plan_run` and `require_plan` refuse an older plan. It also sets when [named plans are removed](pull-requests.md#when-a-plan-is-removed)."},
		{groupPlans, "plan_backend_type", anywhere, text(&s.PlanBackendType), "", limiting, "The backend that holds saved plans, if they are not beside the state. Set it under `source`, so that get has it too."},
		{groupPlans, "plan_backend_config", anywhere, rawMap(&s.PlanBackendConfig), "", limiting, "The settings of `plan_backend_type`."},
		{groupPlans, "plan_checksum_file", anywhere, text(&s.planChecksumFile), "", limiting | neverBlank, "With `plan_run`: apply only the plan whose checksum is in this file."},
		{groupPlans, "on_changed_inputs", anywhere, choice(&s.onChangedInputs, "fail", "restore", "warn"), `"fail"`, limiting, "With `plan_run`: what to do if files have changed since the plan."},
		{groupPlans, "plan_inputs", anywhere, globs(&s.PlanInputs), "", limiting | neverBlank, "With `plan_only`: [further files](plans.md#further-inputs), directories or globs that must not change before `plan_run`."},
		{groupPlans, "plan_encryption_key", anywhere, text(&s.PlanEncryptionKey), "", limiting, "A passphrase that encrypts saved plans. Set it under `source`, so that get has it too."},

		{groupEngine, "engine", anywhere, choice(&s.Engine, "terraform", "opentofu|tofu"), "chosen", 0, "Which engine runs; see [engines.md](engines.md)."},
		{groupEngine, "engine_version", anywhere, text(&s.EngineVersion), "chosen", 0, "An exact version or a constraint."},
		{groupEngine, "engine_mirror", anywhere, text(&s.EngineMirror), "the vendor", 0, "Base URL to download engines from."},
		{groupEngine, "provider_mirror", anywhere, text(&s.ProviderMirror), "", 0, "A directory or HTTPS URL to install providers from."},
		{groupEngine, "plugin_dir", anywhere, text(&s.PluginDir), "", 0, "The only directory to take providers from, relative to `terraform_source`."},
		{groupEngine, "lockfile", anywhere, choice(&s.Lockfile, "reconcile", "readonly", "upgrade"), `"reconcile"`, limiting, "How init treats the [dependency lock file](providers.md#lockfile)."},
		{groupEngine, "provider_migrations", anywhere, migrations(&s.Migrations), "", 0, "Map of old provider address, or bare legacy name, to new address."},
		{groupEngine, "migrate_providers", anywhere, flag(&s.MigrateProviders), "true", limiting, "With `false`, a put that finds [legacy provider addresses](legacy-providers.md) lists them and stops."},

		{groupPrivate, "private_key", anywhere, text(&s.PrivateKey), "", 0, "An SSH key for module downloads, served from memory."},
		{groupPrivate, "known_hosts", anywhere, lines(&s.KnownHosts), "", limiting, "Lines of a `known_hosts` file. Turns on strict SSH host checking."},
		{groupPrivate, "git_credentials", anywhere, records(&s.GitCredentials, gitCredentialKeys), "", 0, "Logins for HTTPS module sources."},
		{groupPrivate, "registry_tokens", anywhere, textMap(&s.RegistryTokens), "", 0, "Map of host to token, for private registries and HCP Terraform."},

		{groupGet, "output_statefile", inGet, flag(&s.OutputStatefile), "false", 0, "Also writes `terraform.tfstate`."},
		{groupGet, "output_planfile", inGet, flag(&s.OutputPlanfile), "false", 0, "For a plan version, also writes `plan.json`."},
		{groupGet, "strict_version", inSource | inGet, flag(&s.StrictVersion), "false", 0, "Fails, instead of warning, when the state has moved on and the bucket has not kept the requested version."},
		{groupGet, "output_module", inGet, text(&s.OutputModule), "", 0, "No longer supported, since Terraform 0.12 dropped the feature. A get with it is refused."},
	}
}

func member(name string, v value, traits trait, doc string) key {
	return key{group: groupUngrouped, name: name, place: anywhere, value: v, traits: traits, doc: doc}
}

func bucketKeys(b *Bucket) []key {
	return []key{
		member("bucket", text(&b.Bucket), required, "The bucket."),
		member("bucket_path", text(&b.Path), required, "The folder that holds `<env>.tfstate`."),
		member("access_key_id", text(&b.AccessKeyID), required, "The access key."),
		member("secret_access_key", text(&b.SecretAccessKey), required, "The access key's secret."),
		member("region", text(&b.Region), 0, "Another name for `region_name`."),
		member("region_name", text(&b.Region), 0, "The region; `us-east-1` if not set."),
		member("endpoint", text(&b.Endpoint), 0, "The URL of an S3-compatible service, addressed in path style."),
		member("server_side_encryption", text(&b.ServerSideEncryption), 0, "Such as `AES256`."),
		member("sse_kms_key_id", text(&b.KMSKeyID), 0, "A KMS key; implies `aws:kms`."),
		member("driver", choice(&b.Driver, "s3"), 0, "Only `s3` is supported."),
		member("use_signing_v2", flag(&b.SigningV2), 0, "Only warns: requests are signed with version 4."),
		member("use_signing_v4", flag(&b.SigningV4), 0, "Has no effect: requests are signed with version 4."),
	}
}

func gitCredentialKeys(c *GitCredential) []key {
	return []key{
		member("host", text(&c.Host), required, "The git server, with its port if that is not 443. `HOST/PATH` narrows it to the repositories below."),
		member("username", text(&c.Username), 0, "The user; `x-access-token` if not set."),
		member("password", text(&c.Password), required, "The password or access token."),
	}
}

func moduleOverrideKeys(o *ModuleOverride) []key {
	return []key{
		member("src", text(&o.Src), required, "The file."),
		member("dst", text(&o.Dst), required, "The directory to place it in."),
	}
}
