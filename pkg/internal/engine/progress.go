package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
)

// Progress is what the engine said that it did. Addresses are spelt as it printed them.
type Progress struct {
	// Hidden is set if the user's flags kept the engine from saying it.
	Hidden bool
	// Began is set once it has started to create, change or delete an object.
	Began bool
	// Created and Updated are the objects that it finished, and Unfinished those that it was still working on.
	Created, Updated, Unfinished []string
	// Imported are the objects that it took into the state, and Forgotten those that it planned to drop from it.
	Imported, Forgotten []string

	// summary is the engine's count of an apply, and importCommands the imports that were made before it.
	summary        string
	importCommands int
}

// An address holds spaces only inside quotes. That keeps out a provisioner's
// lines, which start with "ADDRESS (local-exec): ", and a diff's, which are indented.
const addressPattern = `((?:[^\s"]|"(?:[^"\\]|\\.)*")+)(?: \((?:deposed object )?[0-9a-f]{8}\))?`

var (
	startedLine   = lazy.Regexp(`^` + addressPattern + `: (?:Creating|Modifying|Destroying)\.\.\.(?: \[.*)?$`)
	completedLine = lazy.Regexp(`^` + addressPattern + `: (\w+) complete\b`)
	forgottenLine = lazy.Regexp(`^ +# ` + addressPattern + ` will no longer be managed by |^` + addressPattern + `: Plan to remove$`)
	summaryLine   = lazy.Regexp(`^(?:Apply|Destroy) complete! Resources: (.*)\.$`)
	noneDestroyed = lazy.Regexp(`\b0 destroyed`)
	importedCount = lazy.Regexp(`^(\d+) imported, `)
)

// read takes in one line of the engine's stdout.
func (p *Progress) read(line string) {
	if match := startedLine().FindStringSubmatch(line); match != nil {
		p.Began = true
		p.Unfinished = append(p.Unfinished, match[1])
	} else if match := completedLine().FindStringSubmatch(line); match != nil {
		p.complete(match[1], match[2])
	} else if match := forgottenLine().FindStringSubmatch(line); match != nil {
		p.Forgotten = append(p.Forgotten, match[1]+match[2])
	} else if match := summaryLine().FindStringSubmatch(line); match != nil {
		p.summary = match[1]
	}
}

func (p *Progress) complete(address, work string) {
	p.Unfinished = slices.DeleteFunc(p.Unfinished, func(unfinished string) bool { return unfinished == address })
	switch work {
	case "Creation":
		p.Created = append(p.Created, address)
	case "Modifications":
		p.Updated = append(p.Updated, address)
	case "Import":
		p.Imported = append(p.Imported, address)
	}
}

func (p Progress) then(next Progress) Progress {
	next.Began = p.Began || next.Began
	next.Created = slices.Concat(p.Created, next.Created)
	next.Updated = slices.Concat(p.Updated, next.Updated)
	next.Unfinished = slices.Concat(p.Unfinished, next.Unfinished)
	next.Imported = slices.Concat(p.Imported, next.Imported)
	// A plan that is made again names the same objects again.
	next.Forgotten = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Forgotten, next.Forgotten))))
	next.summary = cmp.Or(next.summary, p.summary)
	next.importCommands += p.importCommands
	return next
}

// DestroyedNothing reports whether a destroy has finished without finding an object to delete.
func (p Progress) DestroyedNothing() bool { return noneDestroyed().MatchString(p.summary) }

// Counts describes a finished apply, as in "1 imported, 2 added, 0 changed, 0 destroyed, 1 forgotten".
// It is the engine's own count, with what that leaves out: the imports before the apply and, in Terraform, the forgotten objects.
func (p Progress) Counts() string {
	counts := p.summary
	if counts == "" {
		return ""
	}
	imported := p.importCommands
	if match := importedCount().FindStringSubmatch(counts); match != nil {
		inApply, _ := strconv.Atoi(match[1]) // the pattern lets only digits through
		imported += inApply
		counts = strings.TrimPrefix(counts, match[0])
	}
	if imported > 0 {
		counts = fmt.Sprintf("%d imported, %s", imported, counts)
	}
	if len(p.Forgotten) > 0 && !strings.Contains(counts, "forgotten") {
		counts += fmt.Sprintf(", %d forgotten", len(p.Forgotten))
	}
	return counts
}
