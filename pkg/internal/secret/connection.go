package secret

import (
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// passwordEndings end the names of the secrets in a connection string.
var passwordEndings = []string{"password", "pwd", "accountkey", "accesskey"}

// connectionValue is in quotes, in ODBC's braces, or one word.
var connectionValue = lazy.Regexp(`^[ \t]*(?:"([^"]*)"|'((?:[^'\\]|\\.)*)'|\{((?:[^{}]|\}\})*)\}|([^\s;]+))`)

// moreWords is the rest of a setting, up to the next one.
var moreWords = lazy.Regexp(`^[^;=\n]*`)

// inConnectionString returns the passwords in a text such as "Server=db;Password=x" or "host=db password=x".
// It looks only round each equals sign, since a regular expression takes seconds over a large output.
func inConnectionString(text string) []string {
	var found []string
	for {
		before, after, more := strings.Cut(text, "=")
		if !more {
			return found
		}
		text = after
		separator, isPassword := passwordName(before)
		if !isPassword {
			continue
		}
		match := connectionValue().FindStringSubmatch(after)
		if match == nil {
			continue
		}
		text = after[len(match[0]):]
		word := match[4]
		found = append(found, match[1]+match[2]+match[3]+word)
		// Where semicolons part the settings a password may hold spaces, and where commas do it ends at one.
		switch {
		case word == "":
		case separator == ";":
			found = append(found, word+moreWords().FindString(text))
		case separator == ",":
			first, _, _ := strings.Cut(word, ",")
			found = append(found, first)
		}
	}
}

// passwordName reports whether text ends in the name of a password, and returns the character before that name.
func passwordName(text string) (separator string, isPassword bool) {
	text = strings.TrimRight(text, " \t")
	beforeName := strings.TrimRightFunc(text, isInName)
	name := strings.ToLower(text[len(beforeName):])
	if strings.HasSuffix(beforeName, "?") || strings.HasSuffix(beforeName, "&") { // inURLs reads queries
		return "", false
	}
	// `secret = db-login` is more often the name of a secret, so that word counts only among semicolons.
	beforeName = strings.TrimRight(beforeName, " \t")
	separator = beforeName[max(0, len(beforeName)-1):]
	if strings.HasSuffix(name, "secret") {
		return separator, separator == ";"
	}
	return separator, slices.ContainsFunc(passwordEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

func isInName(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}
