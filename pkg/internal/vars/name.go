package vars

import (
	"errors"
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// ReadName returns the one line in the file at path, trimmed. key is the
// pipeline key that names the file, such as env_name_file.
func ReadName(buildDir, key, path string) (string, error) {
	text, err := readText(buildDir, path)
	name := strings.TrimSpace(unixLines(text))
	switch {
	case err != nil:
	case name == "":
		err = errors.New("the file is empty")
	case strings.ContainsAny(name, "\r\n"):
		err = errors.New("the file has more than one line")
	default:
		return name, nil
	}
	return "", &diagnose.Problem{
		Summary: fmt.Sprintf("cannot use `%s`", key),
		Details: []string{fmt.Sprintf("%s: %v", path, err)},
		Advice:  fmt.Sprintf("`%s` names a file that holds one line. Its path starts with the name of an input.", key),
		Err:     err,
	}
}
