package vars

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"terraform-resource/internal/fspath"
)

const (
	byteOrderMark = "\uFEFF"
	notText       = "this is not UTF-8 text; save the file as UTF-8"
)

// readFile returns the bytes of a file that the user named.
func readFile(buildDir, path string) (string, error) {
	if strings.TrimSpace(path) == "" {
		return "", errors.New("the path is empty")
	}
	path = fspath.Resolve(buildDir, path)
	// Opening a pipe waits for a writer, so the kind of file is asked first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", withoutPath(err)
	case !info.Mode().IsRegular():
		return "", errors.New("this is not a regular file; put one in its place")
	case info.Size() > maxFileSize:
		return "", fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)
	}
	data, err := os.ReadFile(path)
	return string(data), withoutPath(err)
}

// withoutPath drops the absolute path, which the user never wrote.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// readText returns a file's text, with its line ends as they are. It refuses
// what a guess could misread, and ciphertext, which would pass for the value.
func readText(buildDir, path string) (string, error) {
	data, err := readFile(buildDir, path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), data)
	// The library lets some faults through: bad UTF-8 after a mark, bad UTF-16 as U+FFFD,
	// a second mark, and the zero bytes of UTF-32 and of UTF-16 without a mark.
	typedReplacement := strings.Contains(data, "\uFFFD")
	number := 0
	for line := range strings.Lines(text) {
		number++
		replaced := strings.Contains(line, "\uFFFD") && !typedReplacement
		if !isText(line) || replaced || number == 1 && strings.HasPrefix(line, byteOrderMark) {
			return "", errorAt(number, notText)
		}
	}
	if err != nil {
		return "", errorAt(1+strings.Count(text, "\n"), notText)
	}
	if isEncrypted(text) {
		return "", errEncrypted
	}
	return text, nil
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
