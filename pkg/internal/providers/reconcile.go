package providers

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// evidence is what one source shows about a lock entry that init refused.
type evidence struct {
	entry locked
	from  source
	ours  checksums
	// vouching lists the other platforms whose packages the lock knows.
	vouching []string
	// unexplained holds the lock's checksums that could be this platform's.
	unexplained []string
}

// trusted requires more than one match. A lock that covers this platform and
// another would otherwise let a replaced package in on the other's word.
func (e evidence) trusted() bool { return len(e.vouching) > 0 && len(e.unexplained) == 0 }

// reconcile returns nil when it has mended the lock file, so that init may run again.
func (r *run) reconcile(ctx context.Context, initErr error) error {
	text := stderrOf(initErr)
	entries := r.readLock()
	refused := lock{}
	for _, match := range mismatchText().FindAllStringSubmatch(text, -1) {
		if entry, ok := entries[match[1]]; ok && entry.Version == match[2] && !r.mended[entry.Address] {
			refused[entry.Address] = entry
		}
	}
	if r.readonly && (len(refused) > 0 || readonlyText().MatchString(text)) {
		return r.readonlyProblem(refused.sorted(), initErr)
	}
	if len(refused) == 0 {
		return initErr
	}
	var all []evidence
	for _, entry := range refused.sorted() {
		found, err := r.examine(ctx, entry, initErr)
		if err != nil {
			return err
		}
		all = append(all, found)
	}
	if doubted := slices.DeleteFunc(slices.Clone(all), evidence.trusted); len(doubted) > 0 {
		return r.tamperingProblem(doubted, initErr)
	}
	var entriesToWrite []locked
	var vouching []string
	for _, found := range all {
		entry := found.entry
		entry.Hashes = slices.Concat(entry.Hashes, withScheme(found.ours.hashes, contentScheme))
		entriesToWrite, vouching = append(entriesToWrite, entry), append(vouching, found.vouching...)
		r.mended[entry.Address] = true
		r.Log.Printf("Adding the %s checksum of %s for this build (%s matches %s for %s)",
			platform, entry, found.from, lockName, strings.Join(found.vouching, ", "))
	}
	r.Log.Warnf("%s has no checksums for %s. To fix the repository, run `%s` and commit the result.",
		lockName, platform, r.lockCommand(&all[0].from, vouching))
	return writeLock(r.ModuleDir, entriesToWrite...)
}

// examine asks the source that init used: the first with a package for this platform.
func (r *run) examine(ctx context.Context, entry locked, initErr error) (evidence, error) {
	for _, from := range r.sources(entry.Address) {
		if from.kind != direct && from.kind != filesystemMirror && from.kind != networkMirror {
			return evidence{}, &diagnose.Problem{
				Summary: fmt.Sprintf("%s matches no checksum in %s, and %s cannot be asked for other platforms", entry, lockName, from),
				Advice:  "If the lock file was made on another platform, run this in the module and commit the result:\n  " + r.lockCommand(nil, nil),
				Err:     initErr,
			}
		}
		ours, err := r.checksumsAt(ctx, from, entry, platform)
		if err == nil {
			return r.compare(ctx, evidence{entry: entry, from: from, ours: ours})
		}
		if ctx.Err() != nil || transient(err) != "" {
			return evidence{}, err
		}
	}
	return evidence{}, initErr
}

func (r *run) compare(ctx context.Context, e evidence) (evidence, error) {
	e.unexplained = withScheme(e.entry.Hashes, contentScheme)
	if e.ours.zipped {
		e.unexplained = append(e.unexplained, withScheme(e.entry.Hashes, zipScheme)...)
	}
	for _, other := range e.from.otherPlatforms(e.entry) {
		theirs, err := r.checksumsAt(ctx, e.from, e.entry, other)
		if err != nil {
			if ctx.Err() != nil || transient(err) != "" {
				return e, err // a source that is down proves nothing
			}
			continue
		}
		if overlap(theirs.hashes, e.unexplained) {
			e.vouching = append(e.vouching, other)
		}
		e.unexplained = slices.DeleteFunc(e.unexplained, func(hash string) bool { return slices.Contains(theirs.hashes, hash) })
		if len(e.unexplained) == 0 {
			break
		}
	}
	return e, nil
}

// lockCommand is the command that puts this platform into the lock file for good.
func (r *run) lockCommand(from *source, others []string) string {
	words := []string{r.Command, "providers", "lock"}
	switch {
	case from == nil:
	case from.kind == networkMirror:
		words = append(words, "-net-mirror="+from.printable())
	case from.kind == filesystemMirror:
		words = append(words, "-fs-mirror="+r.fromModule(from.location))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append([]string{platform}, others...)))) {
		words = append(words, "-platform="+name)
	}
	return strings.Join(words, " ")
}

// fromModule spells a directory in or beside the module so that it also works in a checkout.
func (r *run) fromModule(dir string) string {
	relative, err := filepath.Rel(r.ModuleDir, dir)
	if err != nil || len(relative) >= len(dir) {
		return dir
	}
	return relative
}

func (r *run) tamperingProblem(doubted []evidence, initErr error) error {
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
			"Once you trust the package, run this in the module and commit the result:\n  " + r.lockCommand(&doubted[0].from, nil),
		Err: initErr,
	}
}

func (r *run) readonlyProblem(entries []locked, initErr error) error {
	problem := &diagnose.Problem{Summary: lockName + " does not list the providers that the module needs, and it is read-only", Err: initErr}
	var from *source
	for _, entry := range entries {
		problem.Summary = fmt.Sprintf("%s has no matching checksum for %s, and it is read-only", lockName, platform)
		problem.Details = append(problem.Details, entry.String())
		if sources := r.sources(entry.Address); len(sources) == 1 {
			from = &sources[0]
		}
	}
	problem.Advice = "Run this in the module and commit the result:\n  " + r.lockCommand(from, nil) +
		"\nOr set `lockfile: reconcile`, which adds what it can verify for one build."
	return problem
}
