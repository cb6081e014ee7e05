package vars

import (
	"math/big"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
)

// The predecessor, ljfranklin/terraform-resource, reads `vars` and every var
// file but .tfvars as YAML 1.1 with 64-bit numbers, whatever type is declared.
// An environment that it made holds those readings, so this file reproduces
// them, to tell where ours would change a value.

// predecessorText is the string that an engine made of an unquoted scalar.
func predecessorText(text string) string {
	r := readPlain(text)
	if r.kind != kindNumber {
		return r.text
	}
	if integer, ok := parseInteger(withoutSeparators(text)); ok {
		return integer
	}
	return asFloat64(r.text)
}

// predecessorKey is what became of an unquoted map key. A key with a fraction
// or an exponent kept only the digits of a 32-bit float.
func predecessorKey(text string) string {
	r := readPlain(text)
	if _, isInteger := parseInteger(withoutSeparators(text)); isInteger || r.kind != kindNumber {
		return predecessorText(text)
	}
	number, _ := strconv.ParseFloat(r.text, 64) // readPlain has parsed it
	return strconv.FormatFloat(number, 'g', -1, 32)
}

// asFloat64 rounds a number in JSON's syntax to a 64-bit float.
func asFloat64(number string) string {
	rounded, _ := strconv.ParseFloat(number, 64) // one that is too large becomes infinite
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// sameNumber reports whether two decimal texts stand for exactly the same number.
func sameNumber(a, b string) bool {
	if a == b {
		return true
	}
	if hugeNumber().MatchString(a) || hugeNumber().MatchString(b) {
		return false
	}
	exactA, okA := new(big.Rat).SetString(a)
	exactB, okB := new(big.Rat).SetString(b)
	return okA && okB && exactA.Cmp(exactB) == 0
}

var heredocStart = lazy.Regexp(`<<-?[\pL_][\pL\pN_-]*\r\n`)

// markHeredocs marks the variables of an HCL file that hold a heredoc with CRLF
// line ends. The predecessor gave the engine a .tfvars file as it was typed.
func markHeredocs(entries []entry, typed string) {
	if len(entries) == 0 {
		return
	}
	lines := strings.SplitAfter(typed, "\n")
	for i, e := range entries {
		first := min(e.line-1, len(lines))
		last := min(first+strings.Count(e.source, "\n"), len(lines))
		if heredocStart().MatchString(strings.Join(lines[first:last], "")) {
			entries[i].difference = "has a heredoc, which is read with LF line ends; ljfranklin/terraform-resource kept its CRLF. " +
				`Save the file with LF, and write \r\n in a quoted string where it is wanted`
		}
	}
}
