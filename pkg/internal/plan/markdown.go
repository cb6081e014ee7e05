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
	// listLimit bounds each of the nine lists, which leaves the diff a third or more.
	listLimit   = 4_000
	longestName = 300
)

// MarkdownText is how much of the start of a plan's text Markdown needs.
const MarkdownText = markdownLimit + 1

// Markdown renders the plan as a pull-request comment. Names and planText stand
// only in code spans and blocks that their own backticks cannot close.
func (s Summary) Markdown(envName, planText string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "### Plan for %s: %s\n", codeSpan(envName), s.Counts())
	if destroyed := len(s.Delete) + len(s.Replace); destroyed > 0 {
		fmt.Fprintf(&out, "\n> [!CAUTION]\n> This plan destroys **%s**.\n", buildlog.Count(destroyed, "existing resource"))
	}
	for _, list := range []struct {
		title string
		names []string
	}{
		{"Delete", s.Delete}, {"Replace", s.Replace}, {"Update", s.Update}, {"Create", s.Create},
		{"Import", s.Import}, {"Move", s.Move}, {"Forget", s.Forget},
		{"Changed outside", s.Drifted}, {"Outputs", s.Outputs},
	} {
		writeList(&out, list.title, list.names)
	}
	writeDiff(&out, planText)
	return out.Bytes()
}

func writeList(out *bytes.Buffer, title string, names []string) {
	if len(names) == 0 {
		return
	}
	end := out.Len() + listLimit
	fmt.Fprintf(out, "\n**%s (%d)**\n\n", title, len(names))
	for i, name := range names {
		line := "- " + codeSpan(name) + "\n"
		if out.Len()+len(line) > end {
			fmt.Fprintf(out, "- and %d more, listed in `plan_summary.json`\n", len(names)-i)
			return
		}
		out.WriteString(line)
	}
}

var (
	colourCode   = lazy.Regexp("\x1b\\[[0-9;]*m")
	changeMarker = lazy.Regexp(`(?m)^( +)([-+~]) `)
)

func writeDiff(out *bytes.Buffer, planText string) {
	const (
		opening = "\n<details><summary>Full plan</summary>\n\n"
		closing = "\n</details>\n"
		notice  = "\nCut short here. The whole plan is in `plan.txt`.\n"
	)
	room := markdownLimit - out.Len() - len(opening+closing+notice+"diff\n\n\n")
	cut := len(planText) > room
	text := planText[:min(len(planText), room)]
	text = strings.Trim(strings.ToValidUTF8(colourCode().ReplaceAllString(text, ""), ""), "\r\n")
	if text == "" {
		return
	}
	// A diff is coloured by the first column.
	text = changeMarker().ReplaceAllString(text, "$2$1 ")
	for len(text)+2*len(fence(text, 3)) > room {
		cut = true
		text = strings.ToValidUTF8(text[:min(len(text)*9/10, room)], "")
	}
	if last := strings.LastIndexByte(text, '\n'); cut && last > 0 {
		text = text[:last]
	}
	fmt.Fprintf(out, "%s%sdiff\n%s\n%[2]s\n", opening, fence(text, 3), text)
	if cut {
		out.WriteString(notice)
	}
	out.WriteString(closing)
}

func codeSpan(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, name)
	if len(name) > longestName {
		name = strings.ToValidUTF8(name[:longestName], "") + "…"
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
