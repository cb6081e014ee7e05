// Package concourse speaks Concourse's resource protocol: one JSON request on
// stdin, one JSON value on stdout.
package concourse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxRequest is the size of the largest request, in bytes.
const maxRequest = 32 << 20

// readRequest decodes a request. Its errors never quote the input, which holds credentials.
func readRequest[Request any](r io.Reader) (request Request, err error) {
	const expected = `; expected one JSON object such as {"source": {...}}`
	data, err := io.ReadAll(io.LimitReader(r, maxRequest+1))
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch {
	case err != nil:
		return request, fmt.Errorf("cannot read the request on stdin: %w", err)
	case len(data) > maxRequest:
		return request, fmt.Errorf("the request is larger than %d MiB; move large values from `vars` to `var_files`", maxRequest>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return request, errors.New("the request on stdin is empty" + expected)
	}

	err = json.Unmarshal(data, &request)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return request, fmt.Errorf("the request on stdin is not valid JSON at byte %d%s", syntax.Offset, expected)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return request, fmt.Errorf("`%s` has the wrong type; a version is a map of strings, so put quotes round numbers and booleans", wrong.Field)
	}
	if err != nil {
		return request, errors.New("the request on stdin is not a JSON object" + expected)
	}
	return request, nil
}
