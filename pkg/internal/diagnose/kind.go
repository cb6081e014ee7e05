package diagnose

import (
	"errors"
	"regexp"
	"slices"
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
	NewerProvider
	StaleDigest
	UnknownBackendKey
	NoAccountID
	NoCredentials
	NoBucket
	TooLarge
	CredentialsExpired
)

// Died reports whether the engine ended without a chance to save state or unlock.
func (k Kind) Died() bool { return k == EngineCrash || k == EngineKilled }

// Kind classifies the failure.
func (f *Failure) Kind() Kind {
	kind, _ := f.classify()
	return kind
}

// classify asks the facts first, and then the tables.
func (f *Failure) classify() (Kind, explainer) {
	if f.Signal == syscall.SIGKILL || f.Status == 128+int(syscall.SIGKILL) {
		return EngineKilled, says("ENGINE was killed, most likely for using too much memory",
			"Raise the worker's or the container's memory limit, or lower `parallelism`.")
	}
	if f.crashed() {
		return EngineCrash, explainEngineCrash
	}
	genuine := f.genuine()
	for _, rule := range titleRules {
		if (rule.duringApply || !f.Began) && slices.ContainsFunc(genuine, rule.matches) {
			return rule.kind, rule.explain
		}
	}
	if f.crashFollowsOtherErrors() {
		return ProviderCrash, explainProviderCrash
	}
	words := f.Command + ": " + f.ownWords()
	for _, rule := range wordingRules {
		// These two go by common words, which may as well be names in the module.
		blamesBackend := rule.kind == BackendDenied || rule.kind == BackendUnreachable
		if rule.patterns.match(words) && (!blamesBackend || !f.pointsAtModule()) {
			return rule.kind, rule.explain
		}
	}
	return Unrecognised, explainPlainly
}

func (r titleRule) matches(d Diagnostic) bool {
	return (r.mayBeLocated || !d.Located) && matches("^("+r.title+")$", d.Title) && matches(r.detail, unwrapped(d.Detail))
}

// anyOf lists patterns of which one has to match.
type anyOf []string

func (patterns anyOf) match(text string) bool { return matches(strings.Join(patterns, "|"), text) }

// compiled holds the patterns used so far, so that a run that works pays for none.
var compiled sync.Map

func matches(pattern, text string) bool {
	expression, _ := compiled.LoadOrStore(pattern, lazy.Regexp(pattern))
	return expression.(func() *regexp.Regexp)().MatchString(text)
}

// NoWorkspaceYet reports whether init failed because the backend lists no workspace at all, or lacks the only one that it could have.
func NoWorkspaceYet(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Command == "init" && matches(`No existing workspaces|failed to find workspace "`, failure.ownWords())
}

// PushRefused reports whether a push failed the engine's check of lineage and serial, and so wrote nothing.
func PushRefused(err error) bool {
	const refusal = `cannot (import state with (lineage|serial)|overwrite existing state with serial)`
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Command == "state push" && !failure.MayHoldLock() && matches(refusal, failure.ownWords())
}
