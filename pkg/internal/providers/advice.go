package providers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// lockCommand is the command that puts this platform into the lock file for good.
func (i Installer) lockCommand(from source, others ...string) string {
	words := []string{i.Release.Kind.Binary(), "providers", "lock"}
	switch from.kind {
	case networkMirror:
		words = append(words, "-net-mirror="+from.printable())
	case filesystemMirror:
		words = append(words, "-fs-mirror="+i.fromModule(from.location))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append([]string{platform}, others...)))) {
		words = append(words, "-platform="+name)
	}
	return strings.Join(words, " ")
}

// fromModule spells a directory in or beside the module so that it also works in a checkout.
func (i Installer) fromModule(dir string) string {
	relative, err := filepath.Rel(i.ModuleDir, dir)
	if err != nil || len(relative) >= len(dir) {
		return dir
	}
	return relative
}

func (i Installer) tamperingProblem(doubted []evidence, initErr error) error {
	var details []string
	for _, e := range doubted {
		reason := "no other platform's package there matches the lock file either"
		if len(e.vouching) > 0 {
			reason = fmt.Sprintf("%s matches, but the lock file holds another checksum that may be the real one for %s", strings.Join(e.vouching, ", "), platform)
		}
		details = append(details, fmt.Sprintf("%s from %s: %s", e.entry, e.from, reason))
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("possible tampering: a provider for %s matches no checksum in %s", platform, lockName),
		Details: details,
		Advice: "Either the package was replaced, or this source lacks a platform that the lock file was made for.\n" +
			"Once you trust the package, run this in the module and commit the result:\n  " + i.lockCommand(doubted[0].from),
		Err: initErr,
	}
}

func (i Installer) readonlyProblem(entries []locked, initErr error) error {
	problem := &diagnose.Problem{Summary: lockName + " does not list the providers that the module needs, and it is read-only", Err: initErr}
	var from source
	for _, entry := range entries {
		problem.Summary = fmt.Sprintf("%s has no matching checksum for %s, and it is read-only", lockName, platform)
		problem.Details = append(problem.Details, entry.String())
		if sources := i.sources(entry.Address); len(sources) == 1 {
			from = sources[0]
		}
	}
	problem.Advice = "Run this in the module and commit the result:\n  " + i.lockCommand(from) +
		"\nOr set `lockfile: reconcile`, which adds what it can verify for one build."
	return problem
}
