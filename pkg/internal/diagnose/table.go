package diagnose

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"terraform-resource/internal/lazy"
)

// Kind is a class of engine failure.
type Kind int

// The kinds that the table tells apart.
const (
	Unrecognised Kind = iota
	EngineCrash
	EngineKilled
	ProviderCrash
	StateNotSaved
	LockNotReleased
	LockHeld
	StalePlan
	CoreVersion
	NewerState
	ForeignLegacy
	Encrypted
	CorruptState
	NoWorkspaces
	WorkspaceExists
	WorkspaceAbsent
	NoneSelected
	OldAttributes
	Checksum
	ProviderNotFound
	Inconsistent
	MissingPath
	ModuleNotFound
	AlreadyManaged
	NothingToImport
	BackendDenied
	BackendUnreachable
)

// Situation is what a diagnosis needs beyond the engine's output.
type Situation struct {
	EnvName string
	// Providers maps the type of each installed provider to its version.
	Providers map[string]string
	// TraceFile holds the whole output of a crash.
	TraceFile string
	// SavedPlan is set if the step applies a plan that an earlier put saved.
	SavedPlan bool
}

type rule struct {
	kind Kind
	// pattern is matched against "command: output", with white space folded.
	pattern string
	explain func(f *Failure, s Situation) Problem
}

func says(summary, advice string) func(*Failure, Situation) Problem {
	return func(f *Failure, s Situation) Problem {
		fill := strings.NewReplacer("ENGINE", f.Engine, "ENV", fmt.Sprintf("%q", s.EnvName))
		return Problem{Summary: fill.Replace(summary), Advice: fill.Replace(advice)}
	}
}

// inBackend starts the errors that come from the backend and not from a
// provider: by their wording, or because the command runs no provider.
const inBackend = `(?i)(^(state|workspace|force-unlock)\b|^init:|existing workspaces|(load|loading|refresh|refreshing|inspecting|write|persist|lock) (\w+ )?states?:|` +
	`state lock|configuring (the|\w+) backend|unable to list objects|querying cloud storage|read organization|organization (settings|entitlements)).*`

var (
	explainStateNotSaved   = says("ENGINE could not write the state of ENV to the backend", "Check the backend, then run the put again.")
	explainLockNotReleased = says("ENGINE could not release the state lock of ENV", "Check the backend, then run the put again.")
)

// table knows the engines' wording, apart from the titles in diagnostic.go. The first match wins.
var table = []rule{
	{EngineCrash, `(TERRAFORM|OPENTOFU) CRASH`, explainEngineCrash},
	{ProviderCrash, `Stack trace from the \S+ plugin|Error: Plugin did not respond|Error: Plugin error|Error: rpc error: code = Canceled desc = context canceled|The plugin\S* request was cancelled|code = Unavailable desc = (transport is closing|error reading from server|connection error)`, explainProviderCrash},
	// These commands run no provider, and print some of their errors without a title.
	{LockNotReleased, `^(init|workspace|state|force-unlock)\b.*(Error releasing the state lock|Error unlocking \w+ state|Failed to unlock state)`, explainLockNotReleased},
	{LockHeld, `(?i)(\.tflock" failed|acquiring the state lock|locking state|failed to lock|lock workspace|loading state|load state).*` +
		`(Lock Info:|already locked|PreconditionFailed|conditionNotMet|ConditionalCheckFailed|ConditionalRequestConflict|Error 412)|` +
		// Consul names no holder during its lock delay, just after one has gone.
		`failed to lock state in Consul: *(Please|$|Error|Terraform|OpenTofu)`, explainLockHeld},
	{StalePlan, `Saved plan is stale|Saved plan does not match the given state`, says(
		"the state of ENV has changed since the plan was made", "Run the plan job again.")},
	{CoreVersion, `Unsupported (Terraform|OpenTofu) Core version`, says(
		"a module's required_version rules out ENGINE",
		"Set `engine_version` to a release that the constraint above allows. A downloaded module's constraint is seen only during init.")},
	{NewerState, `which is newer than current|state file uses format version|(was|were) created by (a )?(newer|future)`, says(
		"the state of ENV was written by a newer engine than ENGINE", "Set `engine_version` to the release named above, or a later one.")},
	{ForeignLegacy, `legacy provider namespace "-" can be used only with hostname`, func(_ *Failure, s Situation) Problem {
		return *ForeignLegacyProblem(s.EnvName, "terraform")
	}},
	{Encrypted, `state file is encrypted|decryption failed|encountered unencrypted payload`, says(
		"the state of ENV is encrypted, and ENGINE has no key that opens it",
		"Set `engine: opentofu`, and TF_ENCRYPTION in `source.env`. Check and get cannot see an `encryption` block in the module;\n"+
			"with the key only there, give the put `no_get: true`.")},
	{CorruptState, `state: no state\b|Unsupported state file format|state file could not be parsed|Invalid state file format|state file does not have a "version"`, func(_ *Failure, s Situation) Problem {
		return *CorruptStateProblem(s.EnvName)
	}},
	{NoWorkspaces, `(workspaces|named states) (are )?not supported`, says(
		"this backend has no workspaces, so it cannot hold an environment named ENV",
		"Use `env_name: default`, with one resource for each state.")},
	{WorkspaceExists, `Workspace "[^"]+" already exists`, says("the workspace ENV already exists", "Run the put again.")},
	{WorkspaceAbsent, `Workspace "[^"]+" doesn't exist`, says("the workspace ENV has gone since this put began", "Run the put again.")},
	{NoneSelected, `Currently selected workspace "[^"]+" does not exist|Failed to select workspace`, says(
		"the backend does not list the workspace ENV", "Check `backend_config`, and that its credentials may list workspaces.")},
	{OldAttributes, `Unable to Read Previously Saved State for UpgradeResourceState.*flatmap`, says(
		"the state of ENV dates from Terraform 0.11, and this provider release can no longer upgrade it",
		"For one put, pin the provider in required_providers to a release from the days of Terraform 0.12\n"+
			"(such as random 2.3.0 or null 2.1.2). After that put, any release works.")},
	{Checksum, `match any of the checksums|does not match the checksum|checksum list has unexpected|incorrect checksum`, says(
		"a provider does not match the checksums in .terraform.lock.hcl",
		"If you trust its source, run `providers lock -platform=linux_amd64 -platform=linux_arm64` in the module and commit the result.")},
	{ProviderNotFound, `Failed to query available provider packages|Failed to resolve provider packages|was not found in any of the search locations|does not have a provider named`, says(
		"a provider could not be found",
		"Check its source and version in required_providers, and that `provider_mirror` or `plugin_dir` holds it.\n"+
			"If only the state still names it and it has moved, add it to `provider_migrations`.")},
	{Inconsistent, `Provider produced inconsistent final plan|returned an inconsistent result|function returned an inconsistent`, says(
		"a value changed between plan and apply",
		"The usual cause is a file that file() or templatefile() reads being rewritten in between, not a fault in the provider.\n"+
			"Plan again. A credential that rotates must be read in its provider or connection block itself, not through a local.")},
	{NothingToImport, `Cannot import non-existent remote object`, says("an object to import does not exist; the error is above",
		"Correct its id, or remove it from `import_files` or the import block.")},
	{AlreadyManaged, `Resource already managed by`, says("an address in `import_files` is already in the state under another spelling",
		"Write it as `state list` prints it, and it will be skipped.")},
	{MissingPath, `Unreadable module directory|no file exists at`, says("the module refers to a path that does not exist; the error is above", "")},
	{ModuleNotFound, `Host key verification failed`, says("a module's git server did not present a host key in `known_hosts`",
		"If the server's key has really changed, update `known_hosts` from `ssh-keyscan`.")},
	{ModuleNotFound, `download module.*Permission denied \(publickey`, says("a module's git server refused the SSH login",
		"Set `private_key` to a key that may read the repository.")},
	{ModuleNotFound, `download module.*(Authentication failed for|could not read (Username|Password))`, says("a module's git server refused the HTTPS login",
		"Give that host an entry in `git_credentials` that may read the repository.")},
	{ModuleNotFound, `(accessing remote module registry|retrieve available versions for module).*\b40[13]\b`, says("a module's registry refused access",
		"Give that host a valid token in `registry_tokens`.")},
	{ModuleNotFound, `Failed to download module|Error accessing remote module registry|Module not found`, says(
		"a module could not be downloaded; the error is above",
		"Check its source. A private one needs `private_key`, `git_credentials` or `registry_tokens`.")},
	{Unrecognised, `Failed to install provider|Error while installing`, unrecognised},
	{BackendDenied, inBackend + `(No valid credential|AccessDenied|Access Denied|Forbidden|\b40[13]\b|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidClientTokenId|` +
		`authentication failed|requires auth|invalid auth|permission denied|unauthorized)`, says(
		"the backend denied access to the state of ENV",
		"Check the credentials in `backend_config` and `env`, and that they may list, read, write and lock.\n"+
			"A saved plan uses the `backend_config` credentials that it was made with.")},
	{BackendUnreachable, inBackend + `(connection refused|connection reset|no such host|timeout|timed out|\bEOF\b|\b50[0234]\b|InternalError|giving up after)`, says(
		"the backend of ENV did not answer properly", "Check its address in `backend_config` and whether it is up, then run the step again.")},
}

// Compiled on the first failure, so that a run that works does not pay for it.
var patterns = sync.OnceValue(func() []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(table))
	for i, r := range table {
		compiled[i] = regexp.MustCompile(r.pattern)
	}
	return compiled
})

func (f *Failure) rule() rule {
	switch {
	case f.Signal == syscall.SIGKILL || f.Status == 128+int(syscall.SIGKILL):
		return rule{kind: EngineKilled, explain: says("ENGINE was killed, most likely for using too much memory",
			"Raise the worker's or the container's memory limit, or lower `parallelism`.")}
	case f.Signal != 0 && !f.Interrupted, f.Status > 1 && strings.Contains(f.Output, "\ngoroutine "):
		return rule{kind: EngineCrash, explain: explainEngineCrash}
	}
	switch matched := f.firstMatch(); {
	case matched.kind == EngineCrash, matched.kind == ProviderCrash:
		return matched
	case f.FailedToSave():
		return rule{kind: StateNotSaved, explain: explainStateNotSaved}
	case f.failedToUnlock():
		return rule{kind: LockNotReleased, explain: explainLockNotReleased}
	default:
		return matched
	}
}

func (f *Failure) firstMatch() rule {
	flat := f.Command + ": " + f.flat()
	for i, pattern := range patterns() {
		if pattern.MatchString(flat) {
			return table[i]
		}
	}
	return rule{explain: unrecognised}
}

func unrecognised(f *Failure, _ Situation) Problem {
	if strings.TrimSpace(f.Output) == "" {
		return Problem{Summary: fmt.Sprintf("%v, with exit status %d and no message", f, f.Status)}
	}
	return Problem{Summary: f.Error() + "; its error is above"}
}

// Kind classifies the failure.
func (f *Failure) Kind() Kind { return f.rule().kind }

// Explain says what happened and what to do.
func (f *Failure) Explain(s Situation) *Problem {
	problem := f.rule().explain(f, s)
	problem.Err = f
	return &problem
}

// Died reports whether the engine ended without a chance to save state or unlock.
func (k Kind) Died() bool { return k == EngineCrash || k == EngineKilled }

var (
	lockTrouble = lazy.Regexp(`releasing the state lock|Error unlocking|[Ff]ailed to unlock`)
	lockAttempt = lazy.Regexp(`acquiring the state lock|[Ff]ailed to lock|[Ee]rror locking state`)
)

// MayHoldLock reports whether the run may have left a lock of its own: it
// died, could not unlock, or never learnt whether it got the lock.
func (f *Failure) MayHoldLock() bool {
	kind := f.Kind()
	return kind.Died() || f.Signal != 0 || lockTrouble().MatchString(f.flat()) || kind != LockHeld && lockAttempt().MatchString(f.flat())
}

func explainLockHeld(f *Failure, s Situation) Problem {
	lock := f.Lock()
	problem := Problem{Summary: fmt.Sprintf("the state of %q is locked by %s", s.EnvName, lock.Holder())}
	if lock.ID == "" {
		problem.Advice = "Let that run finish, or raise `lock_timeout`. The backend did not name the lock."
		return problem
	}
	problem.Advice = "If that run is still going, raise `lock_timeout`. If it is over, remove its lock:\n\n" + UnlockStep(s.EnvName, lock.ID)
	return problem
}

// ForeignLegacyProblem explains a state that only the other engine can migrate.
func ForeignLegacyProblem(envName, engine string) *Problem {
	return &Problem{
		Summary: fmt.Sprintf("the state of %q holds legacy provider addresses that this engine cannot read safely", envName),
		Advice:  fmt.Sprintf("Run one put with `engine: %s`, which migrates them. After that put, either engine works.", engine),
	}
}

// CorruptStateProblem explains a state that nothing can read.
func CorruptStateProblem(envName string) *Problem {
	return &Problem{
		Summary: fmt.Sprintf("the stored state of %q is damaged, or is not a state", envName),
		Advice:  "It was not overwritten, and its content is not shown because it may hold secrets.\nRestore an earlier version of it in the backend. Terraform also says this of a state that OpenTofu has encrypted.",
	}
}
