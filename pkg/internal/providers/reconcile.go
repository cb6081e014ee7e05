package providers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// evidence is what one source shows about a lock entry that init refused.
type evidence struct {
	entry locked
	from  source
	// missing holds the checksums of this platform's package that the entry lacks.
	missing []string
	// vouching lists the other platforms whose packages match a checksum of the entry.
	vouching []string
	// unexplained holds the entry's checksums that could be this platform's.
	unexplained []string
}

// trusted requires more than one match. A lock that covers this platform and
// another would otherwise let a replaced package in on the other's word.
func (e evidence) trusted() bool { return len(e.vouching) > 0 && len(e.unexplained) == 0 }

// reconcile returns nil when it has mended the lock file, so that init may run again.
func (i Installer) reconcile(ctx context.Context, initErr error) error {
	text := stderrOf(initErr)
	refused := slices.DeleteFunc(readLock(i.ModuleDir).sorted(), func(entry locked) bool {
		return !strings.Contains(text, " package for "+entry.String()+mismatchText)
	})
	if i.readonly() && (len(refused) > 0 || strings.Contains(text, readonlyText)) {
		return i.readonlyProblem(refused, initErr)
	}
	if len(refused) == 0 {
		return initErr
	}
	var all []evidence
	for _, entry := range refused {
		found, err := i.examine(ctx, entry, initErr)
		if err != nil {
			return err
		}
		all = append(all, found)
	}
	if doubted := slices.DeleteFunc(slices.Clone(all), evidence.trusted); len(doubted) > 0 {
		return i.tamperingProblem(doubted, initErr)
	}
	return i.addChecksums(all)
}

func (i Installer) addChecksums(all []evidence) error {
	var entries []locked
	var vouching []string
	for _, found := range all {
		entry := found.entry
		entry.Hashes = slices.Concat(entry.Hashes, found.missing)
		entries = append(entries, entry)
		vouching = append(vouching, found.vouching...)
		i.Log.Printf("Adding the %s checksum of %s for this build (%s matches %s for %s)",
			platform, entry, found.from, lockName, strings.Join(found.vouching, ", "))
	}
	i.Log.Warnf("%s has no checksums for %s. To fix the repository, run `%s` and commit the result.",
		lockName, platform, i.lockCommand(all[0].from, vouching...))
	return writeLock(i.ModuleDir, entries)
}

// examine asks the source that init used: the first with a package for this platform.
func (i Installer) examine(ctx context.Context, entry locked, initErr error) (evidence, error) {
	for _, from := range i.sources(entry.Address) {
		if from.kind != direct && from.kind != filesystemMirror && from.kind != networkMirror {
			return evidence{}, &diagnose.Problem{
				Summary: fmt.Sprintf("%s matches no checksum in %s, and %s cannot be asked for other platforms", entry, lockName, from),
				Advice:  "If the lock file was made on another platform, run this in the module and commit the result:\n  " + i.lockCommand(from),
				Err:     initErr,
			}
		}
		ours, err := i.checksumsAt(ctx, from, entry, platform)
		if err != nil {
			return evidence{}, err
		}
		if len(ours.hashes) == 0 {
			continue
		}
		found := evidence{entry: entry, from: from, unexplained: withScheme(entry.Hashes, contentScheme)}
		found.missing = without(withScheme(ours.hashes, contentScheme), entry.Hashes)
		if len(found.missing) == 0 {
			break // the entry covers this package already, so running init again would change nothing
		}
		if ours.zipped {
			found.unexplained = append(found.unexplained, withScheme(entry.Hashes, zipScheme)...)
		}
		return i.askOtherPlatforms(ctx, found)
	}
	return evidence{}, initErr
}

// askOtherPlatforms strikes out of e.unexplained the checksums that belong to other platforms.
func (i Installer) askOtherPlatforms(ctx context.Context, e evidence) (evidence, error) {
	for _, other := range e.from.otherPlatforms(e.entry) {
		theirs, err := i.checksumsAt(ctx, e.from, e.entry, other)
		if err != nil {
			return e, err
		}
		left := without(e.unexplained, theirs.hashes)
		if len(left) < len(e.unexplained) {
			e.vouching = append(e.vouching, other)
		}
		e.unexplained = left
		if len(left) == 0 {
			break
		}
	}
	return e, nil
}
