package plan

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/buildlog"
)

const (
	// markdownLimit is in bytes, and leaves a pipeline room to add a few lines
	// below GitHub's limit of 65,536 characters for a comment.
	markdownLimit = 60_000
	// listLimit bounds each of the ten lists, and checksLimit all of plan_checks together. The diff has the rest.
	listLimit   = 4_000
	checksLimit = 12_000
	longestName = 300
)

// Heading says which plan a comment is about. Markdown leaves out what is empty.
type Heading struct {
	EnvName, PlanName string
	// Root is the root module's path from the build directory.
	Root string
	// Build names the build that made the plan, and BuildURL leads to it.
	Build, BuildURL string
}

// Markdown renders the plan as a pull-request comment. Names, messages and output
// stand only in code spans and blocks that their own backticks cannot close.
func (s Summary) Markdown(heading Heading, results []CheckResult, text Text) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "### Plan for %s: %s\n", codeSpan(heading.EnvName), s.Counts())
	if destroyed := len(s.Delete) + len(s.Replace); destroyed > 0 {
		fmt.Fprintf(&out, "\n> [!CAUTION]\n> This plan destroys **%s**.\n", buildlog.Count(destroyed, "existing resource"))
	}
	writeOrigin(&out, heading)
	writeFailedChecks(&out, s.FailedChecks)
	writeCheckResults(&out, results)
	for _, other := range s.Other {
		writeList(&out, codeSpan(other.Action), other.Addresses, codeSpan)
	}
	changedOutside := without(s.Drifted, func(address string) bool { return !text.changedOutside[address] })
	for _, list := range []struct {
		title string
		names []string
	}{
		{"Delete", s.Delete}, {"Replace", s.Replace}, {"Update", s.Update}, {"Create", s.Create},
		{"Import", s.Import}, {"Move", s.Move}, {"Forget", s.Forget},
		{"Changed outside", changedOutside}, {"Outputs", s.Outputs},
	} {
		writeList(&out, list.title, list.names, codeSpan)
	}
	writeDiff(&out, text.start)
	return out.Bytes()
}

// linkEscaper escapes what would end the target of a link.
var linkEscaper = strings.NewReplacer("(", "%28", ")", "%29", "<", "%3C", ">", "%3E", " ", "%20")

func writeOrigin(out *bytes.Buffer, h Heading) {
	var parts []string
	if h.Root != "" {
		parts = append(parts, "Module "+codeSpan(h.Root))
	}
	if h.PlanName != "" {
		parts = append(parts, "Plan "+codeSpan(h.PlanName))
	}
	if h.BuildURL != "" {
		parts = append(parts, fmt.Sprintf("Build [%s](%s)", codeSpan(h.Build), linkEscaper.Replace(h.BuildURL)))
	} else if h.Build != "" {
		parts = append(parts, "Build "+codeSpan(h.Build))
	}
	if len(parts) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(parts, " · "))
	}
}

func writeList[T any](out *bytes.Buffer, title string, items []T, render func(T) string) {
	if len(items) == 0 {
		return
	}
	end := out.Len() + listLimit
	fmt.Fprintf(out, "\n**%s (%d)**\n\n", title, len(items))
	for i, item := range items {
		line := "- " + render(item) + "\n"
		if out.Len()+len(line) > end {
			fmt.Fprintf(out, "- and %d more, listed in `plan_summary.json`\n", len(items)-i)
			return
		}
		out.WriteString(line)
	}
}

func writeFailedChecks(out *bytes.Buffer, checks []FailedCheck) {
	writeList(out, "Failed `check` blocks", checks, func(check FailedCheck) string {
		if check.reason() == "" {
			return codeSpan(check.Address)
		}
		return codeSpan(check.Address) + ": " + codeSpan(check.reason())
	})
}

// writeCheckResults puts the failures first, and gives each result an equal share of the room that is left.
func writeCheckResults(out *bytes.Buffer, results []CheckResult) {
	const notice = "\nCut short here. The build's log has more.\n"
	failed := without(results, func(r CheckResult) bool { return r.Failure == "" })
	passed := without(results, func(r CheckResult) bool { return r.Failure != "" })
	end := out.Len() + checksLimit
	for i, result := range append(failed, passed...) {
		title := fmt.Sprintf("\n**Check %s passed**\n", codeSpan(result.Name))
		if result.Failure != "" {
			title = fmt.Sprintf("\n> [!WARNING]\n> **Check %s** %s, but has `warn_only`.\n", codeSpan(result.Name), codeSpan(result.Failure))
		}
		left := len(results) - i
		if out.Len()+len(title) > end {
			fmt.Fprintf(out, "\nThe build's log has %s.\n", buildlog.Count(left, "further check"))
			return
		}
		out.WriteString(title)
		out.WriteString(codeBlock("text", result.Output, notice, (end-out.Len())/left))
	}
}

var (
	colourCode   = lazy.Regexp("\x1b\\[[0-9;]*m")
	changeMarker = lazy.Regexp(`(?m)^( +)([-+~]) `)
)

func writeDiff(out *bytes.Buffer, planText string) {
	const (
		opening = "\n<details><summary>Full plan</summary>\n"
		closing = "\n</details>\n"
		notice  = "\nCut short here. The whole plan is in `plan.txt`.\n"
	)
	text := strings.Trim(strings.ToValidUTF8(colourCode().ReplaceAllString(planText, ""), ""), "\r\n")
	// A diff is coloured by the first column.
	text = changeMarker().ReplaceAllString(text, "$2$1 ")
	if block := codeBlock("diff", text, notice, markdownLimit-out.Len()-len(opening+closing)); block != "" {
		out.WriteString(opening + block + closing)
	}
}

// codeBlock renders text in at most room bytes, or not at all. If it must cut the text, the notice follows.
func codeBlock(language, text, notice string, room int) string {
	render := func(text string) string { return fmt.Sprintf("\n%s%s\n%s\n%[1]s\n", fence(text, 3), language, text) }
	if text == "" {
		return ""
	}
	if whole := render(text); len(whole) <= room {
		return whole
	}
	for text = prefix(text, room-len(render("")+notice)); text != ""; text = prefix(text, len(text)*9/10) {
		if last := strings.LastIndexByte(text, '\n'); last > 0 {
			text = text[:last]
		}
		if block := render(text) + notice; len(block) <= room {
			return block
		}
	}
	return ""
}

// prefix returns the whole characters in the first bytes of text.
func prefix(text string, size int) string {
	return strings.ToValidUTF8(text[:max(0, min(len(text), size))], "")
}

func codeSpan(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, name)
	if len(name) > longestName {
		name = prefix(name, longestName) + "…"
	}
	ticks := fence(name, 1)
	if len(ticks) > 1 || name == "" {
		name = " " + name + " "
	}
	return ticks + name + ticks
}

// fence returns a run of backticks that is longer than any in text.
func fence(text string, shortest int) string {
	run := 0
	for i := range len(text) {
		if text[i] != '`' {
			run = 0
			continue
		}
		run++
		shortest = max(shortest, run+1)
	}
	return strings.Repeat("`", shortest)
}
