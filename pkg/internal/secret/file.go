package secret

import (
	"strings"

	"terraform-resource/internal/lazy"
)

var (
	// kubernetesHeader is a line that a kubeconfig shares with the manifests in a plan, which reviewers must see.
	kubernetesHeader = lazy.Regexp(`(?m)^(apiVersion: v1|kind: Config)\r?$`)
	// fileEntry is a line of YAML, INI or dotenv. Its groups are the name, the rest of the line, and the first word of that.
	fileEntry = lazy.Regexp(`(?m)^[ \t-]*(?:export )?([\w.-]+)[ \t]*[=:][ \t]*(["']?([^\s"']+).*)`)
	// filePassword finds the password in .netrc with its first group, and in .pgpass with its second.
	filePassword     = lazy.Regexp(`(?m)\bpassword[ \t]+("(?:[^"\\\n]|\\.)*"|\S+)|^[^\s:]+:[\d*]+:[^:\n]+:[^:\n]+:(.+)`)
	escapedCharacter = lazy.Regexp(`\\(.)`)
)

// InFile returns the secrets in a file of credentials. A program that reads
// the file may print one entry of it alone, such as the token of a kubeconfig.
func InFile(content string) []string {
	content = strings.TrimPrefix(content, "\ufeff")
	found := InSetting("", content)
	for _, part := range kubernetesHeader().Split(content, -1) {
		found = append(found, All(part)...)
	}
	for _, entry := range fileEntry().FindAllStringSubmatch(content, -1) {
		if name := strings.ReplaceAll(entry[1], "-", "_"); Setting(name) {
			// The formats differ on where a value ends, so each reading counts.
			rest, firstWord := entry[2], entry[3]
			beforeComment, _, _ := strings.Cut(rest, " #")
			found = append(found, firstWord)
			found = append(found, asWrittenAndRead(rest)...)
			found = append(found, asWrittenAndRead(beforeComment)...)
		}
	}
	for _, match := range filePassword().FindAllStringSubmatch(content, -1) {
		found = append(found, asWrittenAndRead(match[1]+match[2])...)
	}
	return found
}

// asWrittenAndRead returns a value without its quotes, both with and without its backslashes.
func asWrittenAndRead(value string) []string {
	written := strings.Trim(strings.TrimSpace(value), `"'`)
	return []string{written, escapedCharacter().ReplaceAllString(written, "$1")}
}
