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

// MaxRequest is the size of the largest request, in bytes.
const MaxRequest = 32 << 20

// Request is what Concourse sends to check, in and out.
type Request struct {
	Source  json.RawMessage `json:"source"`
	Params  json.RawMessage `json:"params,omitempty"`
	Version Version         `json:"version,omitzero"`
}

// Version names one state of an environment, a saved plan, or a destroy.
type Version struct {
	EnvName      string `json:"env_name"`
	Serial       string `json:"serial"`
	Lineage      string `json:"lineage,omitempty"`
	LastModified string `json:"last_modified,omitempty"`
	PlanOnly     string `json:"plan_only,omitempty"`
	PlanChecksum string `json:"plan_checksum,omitempty"`
}

// IsPlan reports whether a put with plan_only made the version.
func (v Version) IsPlan() bool { return v.PlanOnly == "true" }

// IsDestroy reports whether the version names no state at all.
func (v Version) IsDestroy() bool { return !v.IsPlan() && v.Serial == "" && v.LastModified == "" }

// Field is one line of the metadata that Concourse shows beside a version.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Response is the answer of in and out.
type Response struct {
	Version  Version `json:"version"`
	Metadata []Field `json:"metadata"`
}

// ReadRequest decodes a request. Its errors never quote the input, which holds credentials.
func ReadRequest(r io.Reader) (Request, error) {
	const expected = `; expected one JSON object such as {"source": {...}}`
	data, err := io.ReadAll(io.LimitReader(r, MaxRequest+1))
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch {
	case err != nil:
		return Request{}, fmt.Errorf("cannot read the request on stdin: %w", err)
	case len(data) > MaxRequest:
		return Request{}, fmt.Errorf("the request is larger than %d MiB; move large values from `vars` to `var_files`", MaxRequest>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return Request{}, errors.New("the request on stdin is empty" + expected)
	}

	var request Request
	err = json.Unmarshal(data, &request)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Request{}, fmt.Errorf("the request on stdin is not valid JSON at byte %d%s", syntax.Offset, expected)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return Request{}, fmt.Errorf("`%s` has the wrong type; a version is a map of strings, so put quotes round numbers and booleans", wrong.Field)
	}
	if err != nil {
		return Request{}, errors.New("the request on stdin is not a JSON object" + expected)
	}
	return request, nil
}
