package diagnose

// These tables know the engines' wording. The first rule that matches wins.
// Every pattern has a sample in test/scripts/diagnosis/wordings.txtar.

// titleRule recognises an error of the engine's among those of providers and provisioners.
type titleRule struct {
	kind Kind
	// title has to match a whole title, and detail any part of the text below it.
	title, detail string
	// mayBeLocated is set if the engine gives the error a resource or a source line.
	mayBeLocated bool
	// duringApply is set if the error can come after resources have begun to change.
	duringApply bool
	explain     explainer
}

const (
	savingTitle    = `Failed to save state|Failed to create local state file|Failed to persist state to backend\.?`
	unlockTitle    = `Error releasing the state lock`
	pluginTitle    = `Plugin did not respond|Plugin error|Request cancelled|Failed to load plugin schemas`
	oldPluginTitle = `rpc error: code = (Canceled desc = context canceled|Unavailable desc = (transport is closing|error reading from server.*|connection error.*))`
	// These errors of the engine's have no rule, but can come before one that has.
	haltTitle = `^(Failed to write state|execution halted|operation canceled)$`
	// inBackendConfig is the location of a setting in the file that the resource writes for -backend-config.
	inBackendConfig = `on \S*backend_config-\d+\.hcl line `
)

const planHasOwnCredentials = "A saved plan uses the `backend_config` credentials that it was made with."

var (
	explainLockNotReleased = says("ENGINE could not release the state lock of ENV", "Check the backend, then run the put again.")
	explainMissingPath     = says("the module refers to a path that does not exist; the error is above", "")
	explainInconsistent    = says("a value changed between plan and apply",
		"The usual cause is a file that file() or templatefile() reads being rewritten in between, not a fault in the provider.").
		ifSavedPlan("Plan again. A credential that rotates must be read in its provider or connection block itself, not through a local.")
)

var titleRules = []titleRule{
	{kind: ProviderCrash, title: pluginTitle,
		detail:       `The plugin encountered an error|The plugin returned an unexpected error|The plugin\S* request was cancelled`,
		mayBeLocated: true, duringApply: true, explain: explainProviderCrash},
	// Before Terraform 0.15. With a location, these are a provider's words about its own API.
	{kind: ProviderCrash, title: oldPluginTitle, duringApply: true, explain: explainProviderCrash},
	{kind: StateNotSaved, title: savingTitle, duringApply: true,
		explain: says("ENGINE could not write the state of ENV to the backend", "Check the backend, then run the put again.")},
	{kind: LockNotReleased, title: unlockTitle, duringApply: true, explain: explainLockNotReleased},
	{kind: StalePlan, title: `Saved plan is stale|Saved plan does not match the given state`, explain: explainStalePlan},
	{kind: CoreVersion, title: `Unsupported (Terraform|OpenTofu) Core version|Incompatible module`, mayBeLocated: true,
		explain: says("a module's required_version rules out ENGINE",
			"Set `engine_version` to a release that the constraint above allows. A downloaded module's constraint is seen only during init.")},
	{kind: UnknownBackendKey, title: `Unsupported argument|Unsupported block type`, detail: `^` + inBackendConfig, mayBeLocated: true,
		explain: explainUnknownBackendKey},
	{kind: NewerProvider, title: `Resource instance managed by newer provider version`, mayBeLocated: true,
		explain: says("the state of ENV was written by a newer release of a provider; the error above names it",
			"Allow that release, or a later one, in required_providers and .terraform.lock.hcl.")},
	{kind: OldAttributes, title: `Unable to Read Previously Saved State for UpgradeResourceState`, detail: `flatmap`, mayBeLocated: true,
		explain: says("the state of ENV dates from Terraform 0.11, and this provider release can no longer upgrade it",
			"For one put, pin the provider in required_providers to a release from the days of Terraform 0.12\n"+
				"(such as random 2.3.0 or null 2.1.2). After that put, any release works.")},
	{kind: Inconsistent, title: `Provider produced inconsistent final plan`, mayBeLocated: true, duringApply: true, explain: explainInconsistent},
	{kind: Inconsistent, title: `Error in function call`, detail: `function returned an inconsistent result`,
		mayBeLocated: true, duringApply: true, explain: explainInconsistent},
	{kind: NothingToImport, title: `Cannot import non-existent remote object`, mayBeLocated: true,
		explain: says("an object to import does not exist; the error is above", "Correct its id, or remove it from `import_files` or the import block.")},
	{kind: AlreadyManaged, title: `Resource already managed by (Terraform|OpenTofu)`,
		explain: says("an address in `import_files` is already in the state under another spelling", "Write it as `state list` prints it, and it will be skipped.")},
	{kind: MissingPath, title: `Unreadable module directory`, mayBeLocated: true, explain: explainMissingPath},
	{kind: MissingPath, title: `Invalid function argument|Error in function call`, detail: `no file exists at`,
		mayBeLocated: true, duringApply: true, explain: explainMissingPath},
}

// startTitles are those of errors that end a run before it has planned or
// applied anything. Most have their cause in the title.
var startTitles = anyOf{
	`^(Error acquiring the state lock|Required plugins are not installed|Could not load plugin)$`,
	`^(Error locking state|[Ee]rror loading state|Failed to get existing workspaces|error configuring S3 Backend): `,
	`^Failed to read organization `,
	// Terraform 1.15 prints the backend's error without "error loading state".
	`^the state is already locked by another \w+ client$`,
	`^([Ff]ailed to lock (\w+ state|state in \w+): |Error unlocking \w+ state\. |writing "gs://.*\.tflock" failed: )`,
	`^(Unable to (list objects|access object ".*") in S3 bucket "|S3 bucket ".*" does not exist\.$|state data in S3 does not have )`,
	`^(Failed to (open|read) state file (at|from) gs://|Failed to read remote state: |HTTP remote state endpoint |Unsupported state file format$)`,
}

// wordingRule recognises a failure in output that is all the engine's own.
type wordingRule struct {
	kind Kind
	// Any one of the patterns has to match a part of "command: output", with white space folded.
	patterns anyOf
	explain  explainer
}

const lockFailed = `(?i:\.tflock" failed|acquiring the state lock|locking state|failed to lock|lock workspace|loading state|load state).*`

// SecretSizeAdvice is for a failure of the kind TooLarge.
const SecretSizeAdvice = "A Secret holds 1 MiB after compression. Terraform 1.6 and later spread more over several; OpenTofu does not."

var wordingRules = []wordingRule{
	{LockNotReleased, anyOf{unlockTitle, `Error unlocking \w+ state`, `Failed to unlock state`, `unlocking the state in Kubernetes failed`}, explainLockNotReleased},
	{LockHeld, anyOf{
		lockFailed + `(?i:Lock Info:|already locked|PreconditionFailed|conditionNotMet|ConditionalCheckFailed|ConditionalRequestConflict|Error 412)`,
		lockFailed + `(LeaseAlreadyPresent|LeaseIdMissing)`,
		// Consul names no holder during its lock delay, just after one has gone.
		`(?i:failed to lock state in Consul: *(Please|$|Error|Terraform|OpenTofu))`,
		// Kubernetes does not say that it failed to lock while it creates a workspace.
		`the state is already locked by another \w+ client`,
		// Of two runs that ask for a Lease at once, the second gets the API server's own refusal.
		`leases\.coordination\.k8s\.io "lock-tfstate-[^"]+"( already exists|: the object has been modified)`,
	}, explainLockHeld},

	{NewerState, anyOf{`which is newer than current`, `state file uses format version`}, says(
		"the state of ENV was written by a newer engine than ENGINE", "Set `engine_version` to the release named above, or a later one.")},
	{ForeignLegacy, anyOf{`legacy provider namespace "-" can be used only with hostname`},
		func(_ *Failure, s Situation) *Problem { return ForeignLegacyProblem(s.EnvName, "terraform") }},
	{Encrypted, anyOf{`state file is encrypted`, `decryption failed`, `encountered unencrypted payload`}, says(
		"the state of ENV is encrypted, and ENGINE has no key that opens it",
		"Set `engine: opentofu`, and TF_ENCRYPTION in `source.env`. Check and get cannot see an `encryption` block in the module;\n"+
			"with the key only there, give the put `no_get: true`.")},
	{CorruptState, anyOf{`state: no state\b`, `Unsupported state file format`, `state file could not be parsed`, `Invalid state file format`, `state file does not have a "version"`},
		func(_ *Failure, s Situation) *Problem { return CorruptStateProblem(s.EnvName) }},
	{StaleDigest, anyOf{`state data in S3 does not have the expected content`}, says(
		"a state in S3 does not match its digest in DynamoDB",
		"This follows when a state is restored or deleted by hand. If the object in S3 is as it should be, delete the item\n"+
			"whose LockID is \"<bucket>/<the state's path>-md5\" from `dynamodb_table`. The next write stores a new one.")},
	// The larger a Secret is, the earlier on its way it is refused.
	{TooLarge, anyOf{`Secret "tfstate-[^"]+" is invalid: \S+ Too long`, `Request entity too large: limit is`}, says(
		"the state of ENV is too large for a Kubernetes Secret", SecretSizeAdvice)},

	{NoWorkspaces, anyOf{`(workspaces|named states) (are )?not supported`}, says(
		"this backend has no workspaces, so it cannot hold an environment named WORKSPACE", "Set `workspace: default`, which keeps the name as a label. Each state needs an address of its own.")},
	{WorkspaceExists, anyOf{`Workspace "[^"]+" already exists`}, says("the workspace WORKSPACE already exists", "Run the put again.")},
	{WorkspaceAbsent, anyOf{`Workspace "[^"]+" doesn't exist`}, says("the workspace WORKSPACE has gone since this put began", "Run the put again.")},
	{NoneSelected, anyOf{`Currently selected workspace "[^"]+" does not exist`, `Failed to select workspace`}, says(
		"the backend does not list the workspace WORKSPACE", "Check `backend_config`, and that its credentials may list workspaces.")},

	{Checksum, anyOf{`match any of the checksums`, `checksum list has unexpected`, `incorrect checksum`}, says(
		"a provider does not match the checksums in .terraform.lock.hcl",
		"If you trust its source, run `providers lock -platform=linux_amd64 -platform=linux_arm64` in the module and commit the result.")},
	{ProviderNotFound, anyOf{`Failed to (query available|resolve) provider packages`, `was not found in any of the search locations`, `does not have a provider named`}, says(
		"a provider could not be found",
		"Check its source and version in required_providers, and that `provider_mirror` or `plugin_dir` holds it.\n"+
			"If only the state still names it and it has moved, add it to `provider_migrations`.")},
	{ModuleNotFound, anyOf{`Host key verification failed`}, says(
		"a module's git server did not present a host key in `known_hosts`", "If the server's key has really changed, update `known_hosts` from `ssh-keyscan`.")},
	{ModuleNotFound, anyOf{`download module.*Permission denied \(publickey`}, says(
		"a module's git server refused the SSH login", "Set `private_key` to a key that may read the repository.")},
	{ModuleNotFound, anyOf{`download module.*(Authentication failed for|could not read (Username|Password))`}, says(
		"a module's git server refused the HTTPS login", "Give that host an entry in `git_credentials` that may read the repository.")},
	{ModuleNotFound, anyOf{`(accessing remote module registry|retrieve available versions for module).*\b40[13]\b`}, says(
		"a module's registry refused access", "Give that host a valid token in `registry_tokens`.")},
	{ModuleNotFound, anyOf{`Failed to download module`, `Error accessing remote module registry`, `Module not found`}, says(
		"a module could not be downloaded; the error is above", "Check its source. A private one needs `private_key`, `git_credentials` or `registry_tokens`.")},

	// The rules after this one take any trouble with a server for the backend's, and these failures involve no backend.
	{Unrecognised, anyOf{`^(get|providers lock|version):`, `Usage: \w+ (\[global options\] )?init`,
		`Failed to install provider`, `Error while installing`, `Required plugins are not installed`, `Could not load plugin`}, explainPlainly},
	{CredentialsExpired, anyOf{`\bExpiredToken`, `AADSTS700024`, `is stale to sign-in`}, says(
		"the credentials for the backend of ENV have expired", "Run the step again with new ones, which must last until it ends.").
		ifSavedPlan(planHasOwnCredentials)},
	{NoAccountID, anyOf{`AWS account ID not previously found`}, says(
		"ENGINE could not ask AWS which account the backend's credentials belong to",
		"For an S3-compatible server such as MinIO or Ceph, set `skip_requesting_account_id: true` in `backend_config`.\n"+
			"On AWS itself, check the credentials.")},
	{NoCredentials, anyOf{
		`no valid credential sources for S3 Backend`, `No valid credential sources found.*no EC2 IMDS role found`, `could not find default credentials`,
		`unable to build authorizer for`, `No valid azure auth methods found`,
	}, says(
		"ENGINE found no credentials for the backend",
		"Set them in `oidc`, `env`, `env_files` or `backend_config`, or give the worker a role. Check and get do not see a put's `params`.")},
	{NoBucket, anyOf{`NoSuchBucket`, `storage: bucket doesn't exist`}, says(
		"the backend's bucket does not exist", "Check `bucket` in `backend_config`, and the endpoint if one is set. The resource does not create buckets.")},
	{NoBucket, anyOf{`ContainerNotFound`}, says(
		"the backend's container does not exist", "Check `container_name` and `storage_account_name` in `backend_config`. The resource does not create containers.")},
	{BackendDenied, anyOf{
		`(?i:No valid credential|Access ?Denied|Forbidden|\b40[13]\b|InvalidAccessKeyId|SignatureDoesNotMatch|InvalidClientTokenId)`,
		`(?i:authentication failed|requires auth|invalid auth|permission denied|unauthorized|InvalidAuthenticationInfo)`,
	}, says("the backend denied access to the state of ENV", "Check the credentials in `backend_config` and `env`, and that they may list, read, write and lock.").
		ifSavedPlan(planHasOwnCredentials)},
	{BackendUnreachable, anyOf{`(?i:connection refused|connection reset|no such host|timeout|timed out|\bEOF\b|\b50[0234]\b|InternalError|giving up after)`}, says(
		"the backend of ENV did not answer properly", "Check its address in `backend_config` and whether it is up, then run the step again.")},
}
