package vars

import (
	"cmp"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
)

// yamlBools are the booleans of YAML 1.1, which existing var files rely on.
var yamlBools = map[string]bool{
	"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	"yes": true, "Yes": true, "YES": true, "no": false, "No": false, "NO": false,
	"on": true, "On": true, "ON": true, "off": false, "Off": false, "OFF": false,
	"y": true, "Y": true, "n": false, "N": false,
}

var decimal = lazy.Regexp(`^(?:\+|(-))?([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)

// plainScalar is what an unquoted YAML scalar means where no string is declared.
type plainScalar struct {
	kind kind
	text string
	// padded says that a number has a leading zero, and octal that it then has
	// another value in base 8.
	padded, octal bool
}

func readPlain(text string) plainScalar {
	if value, ok := yamlBools[text]; ok {
		return plainScalar{kind: kindBool, text: strconv.FormatBool(value)}
	}
	digits := withoutSeparators(text)
	integer, isInteger := parseInteger(digits)
	parts := decimal().FindStringSubmatch(digits)
	if parts == nil && isInteger {
		return plainScalar{kind: kindNumber, text: integer}
	}
	if _, err := strconv.ParseFloat(digits, 64); parts == nil || err != nil {
		return plainScalar{kind: kindString, text: text}
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
	number := sign + cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if fraction != "" {
		number += "." + fraction
	}
	padded := len(whole) > 1 && whole[0] == '0'
	return plainScalar{kind: kindNumber, text: number + exponent, padded: padded, octal: padded && isInteger && integer != number}
}

// stringText is what an unquoted YAML scalar means where a string is declared.
// True and FALSE are booleans in every version of YAML, so they get the
// spelling that the engine gives a bool. Anything else keeps its text.
func stringText(text string) string {
	if _, isBool := yamlBools[text]; isBool {
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower
		}
	}
	return text
}

// withoutSeparators turns 1_000 into 1000, and leaves _1 a word.
func withoutSeparators(text string) string {
	if strings.HasPrefix(text, "_") {
		return text
	}
	return strings.ReplaceAll(text, "_", "")
}

// parseInteger respells a 64-bit integer of any base in decimal. Anything
// longer that starts with 0x is a hash or an address, not a quantity.
func parseInteger(digits string) (string, bool) {
	if signed, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return strconv.FormatInt(signed, 10), true
	}
	unsigned, err := strconv.ParseUint(digits, 0, 64)
	return strconv.FormatUint(unsigned, 10), err == nil
}
