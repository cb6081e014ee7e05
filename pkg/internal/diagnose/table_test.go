package diagnose

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"terraform-resource/internal/testenv"
)

var kindNamed = map[string]Kind{
	"Unrecognised": Unrecognised, "EngineCrash": EngineCrash, "EngineKilled": EngineKilled, "ProviderCrash": ProviderCrash,
	"StateNotSaved": StateNotSaved, "LockNotReleased": LockNotReleased, "LockHeld": LockHeld, "StalePlan": StalePlan,
	"CoreVersion": CoreVersion, "NewerState": NewerState, "ForeignLegacy": ForeignLegacy, "Encrypted": Encrypted,
	"CorruptState": CorruptState, "NoWorkspaces": NoWorkspaces, "WorkspaceExists": WorkspaceExists, "WorkspaceAbsent": WorkspaceAbsent,
	"NoneSelected": NoneSelected, "OldAttributes": OldAttributes, "Checksum": Checksum, "ProviderNotFound": ProviderNotFound,
	"Inconsistent": Inconsistent, "MissingPath": MissingPath, "ModuleNotFound": ModuleNotFound, "AlreadyManaged": AlreadyManaged,
	"NothingToImport": NothingToImport, "BackendDenied": BackendDenied, "BackendUnreachable": BackendUnreachable, "NewerProvider": NewerProvider,
	"StaleDigest": StaleDigest, "UnknownBackendKey": UnknownBackendKey, "NoAccountID": NoAccountID, "NoCredentials": NoCredentials,
	"NoBucket": NoBucket, "TooLarge": TooLarge, "CredentialsExpired": CredentialsExpired,
}

type sample struct {
	name    string
	kind    Kind
	failure *Failure
}

// samples returns the wordings that an end-to-end script also has real provisioners print.
func samples(t *testing.T) []sample {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join(testenv.Root(), "test", "scripts", "diagnosis", "wordings.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	var all []sample
	for _, file := range archive.Files {
		name, isSample := strings.CutPrefix(file.Name, "samples/")
		if !isSample {
			continue
		}
		parts := strings.Split(name, ".")
		kind, known := kindNamed[parts[0]]
		if !known {
			t.Fatalf("%s names no kind", name)
		}
		failure := &Failure{Command: strings.ReplaceAll(parts[1], "_", " "), Status: 1, Output: string(file.Data)}
		if kind == EngineCrash {
			failure.Status = 11
		}
		all = append(all, sample{name, kind, failure})
	}
	return all
}

func TestEveryRuleHasASample(t *testing.T) {
	all := samples(t)
	for _, rule := range titleRules {
		if !slices.ContainsFunc(all, func(s sample) bool {
			return s.kind == rule.kind && slices.ContainsFunc(s.failure.Diagnostics(), rule.matches)
		}) {
			t.Errorf("no sample has the title %q", rule.title)
		}
	}
	for _, pattern := range startTitles {
		if !slices.ContainsFunc(all, func(s sample) bool {
			return slices.ContainsFunc(s.failure.Diagnostics(), func(d Diagnostic) bool { return matches(pattern, d.Title) })
		}) {
			t.Errorf("no sample has the title %q", pattern)
		}
	}
	for _, rule := range wordingRules {
		for _, pattern := range rule.patterns {
			if !slices.ContainsFunc(all, func(s sample) bool {
				return s.kind == rule.kind && matches(pattern, s.failure.Command+": "+s.failure.ownWords())
			}) {
				t.Errorf("no sample matches %q", pattern)
			}
		}
	}
}

func TestTheEnginesWordingIsRecognised(t *testing.T) {
	for _, s := range samples(t) {
		if got := s.failure.Kind(); got != s.kind {
			t.Errorf("%s is of kind %d", s.name, got)
		}
		if !strings.HasPrefix(s.failure.Output, "Error: ") {
			continue
		}
		withJSON := Failure{Command: s.failure.Command, Status: 1, Structured: s.failure.Diagnostics()}
		if got := withJSON.Kind(); got != s.kind {
			t.Errorf("with -json, %s is of kind %d", s.name, got)
		}
	}
}

func TestNobodyElseSpeaksForTheEngine(t *testing.T) {
	for _, s := range samples(t) {
		whole := s.failure.Output
		for _, text := range []string{whole, strings.ReplaceAll(whole, "Error: ", "")} {
			for who, f := range map[string]Failure{
				"a provisioner":               {Output: provisioner + text},
				"a provisioner before 0.15":   {Output: "Error: Error running command 'x': exit status 1. Output:\n" + text},
				"a provider":                  {Output: "Error: reading thing\n\n" + place + text},
				"a provider in its title":     {Output: "Error: reading thing: " + text + "\n" + place},
				"a provider that is deleting": {Output: deleting + text},
				"a provisioner with -json":    {Structured: []Diagnostic{{Title: "local-exec provisioner error", Detail: text, Located: true}}},
				"a provider with -json":       {Structured: []Diagnostic{{Title: "deleting thing", Detail: text}}},
			} {
				f.Engine, f.Command, f.Status = "Terraform", "apply", 1
				verdict := f.Explain(Situation{SavedPlan: true}).Error()
				if f.Kind() != Unrecognised || verdict != "Terraform failed during apply; its error is above" {
					t.Errorf("%s from %s gives: %s", s.name, who, verdict)
				}
				if f.FailedToSave() || f.OnlySaving() || f.Lock() != (Lock{}) || f.ForLog() != strings.TrimSpace(f.Output) {
					t.Errorf("%s from %s is believed, or changes the log:\n%s", s.name, who, f.ForLog())
				}
				if want := strings.Contains(f.Output, "\nError: "+unlockTitle+"\n"); f.MayHoldLock() != want {
					t.Errorf("%s from %s: MayHoldLock is not %t", s.name, who, want)
				}
			}
		}
	}
}

// A provider's error has no location while it destroys, so there it could pass for the engine's by its whole title.
func TestABegunApplyHasNoEarlierFailure(t *testing.T) {
	duringApply := []Kind{Unrecognised, EngineCrash, ProviderCrash, StateNotSaved, LockNotReleased, Inconsistent, MissingPath}
	for _, s := range samples(t) {
		f := *s.failure
		f.Command, f.Began = "destroy", true
		if !slices.Contains(duringApply, f.Kind()) || f.Lock() != (Lock{}) {
			t.Errorf("%s is of kind %d, with the lock %v", s.name, f.Kind(), f.Lock())
		}
	}
}

func TestSavedPlansAreMentionedOnlyIfOneIsRun(t *testing.T) {
	for _, s := range samples(t) {
		aboutPlans := func(situation Situation) bool {
			return matches(`(?i)saved plan|plan job|plan again`, s.failure.Explain(situation).Error())
		}
		want := slices.Contains([]Kind{StalePlan, Inconsistent, BackendDenied, CredentialsExpired}, s.kind)
		if aboutPlans(Situation{}) || aboutPlans(Situation{SavedPlan: true}) != want {
			t.Errorf("%s gives: %v", s.name, s.failure.Explain(Situation{}))
		}
	}
}

func TestQuotedSourceIsNoWording(t *testing.T) {
	f := Failure{Command: "init", Status: 1, Output: "Error: Invalid expression\n\n  on main.tf line 403:\n 403:   timeout = \n\nExpected an expression."}
	if f.Kind() != Unrecognised {
		t.Errorf("the kind is %d", f.Kind())
	}
}
