package vars

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// readFile reads a file that the user named, up to MaxFileSize.
func readFile(buildDir, path string) ([]byte, error) {
	if strings.TrimSpace(path) == "" {
		return nil, errors.New("the path is empty")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(buildDir, path)
	}
	// Opening a pipe waits for a writer, so the kind of file is asked first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("this is not a regular file; put one in its place")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxFileSize>>20)
	}
	return data, nil
}

// withoutPath drops the absolute path, which the user never wrote.
func withoutPath(err error) error {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

func relative(buildDir, path string) string {
	if short, err := filepath.Rel(buildDir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// wideEncoding recognises UTF-16 and UTF-32 by the byte order mark or, without
// one, by the zero bytes of a first character in ASCII. It is nil for UTF-8.
func wideEncoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte("\xff\xfe")), data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")), data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// decode returns a file's text without a byte order mark. It refuses
// ciphertext, which would otherwise pass for the value.
func decode(data []byte) (string, error) {
	if wide := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		// The decoders put a replacement character where the input is damaged.
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return "", errors.New("the file is damaged UTF-16 or UTF-32, or is not text; save it as UTF-8")
		}
		data = decoded
	}
	text := strings.TrimLeft(string(data), byteOrderMark)
	if isEncrypted(unixLines(text)) {
		return "", errEncrypted
	}
	return text, nil
}

// readText reads and decodes a file that must be valid text throughout.
func readText(buildDir, path string) (string, error) {
	data, err := readFile(buildDir, path)
	if err != nil {
		return "", err
	}
	text, err := decode(data)
	if err != nil {
		return "", err
	}
	return text, checkText(text)
}

// checkText refuses other encodings, since a guess would change values silently.
func checkText(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return errorAt(number, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return nil
}

// unixLines gives text the line ends that it would have had from a Unix editor,
// and drops the end-of-file mark that some Windows programs append.
func unixLines(text string) string {
	text = strings.TrimSuffix(text, "\x1a")
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n").Replace(text)
}
