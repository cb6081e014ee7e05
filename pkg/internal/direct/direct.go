// Package direct reads the raw bytes of a state from its backend, without an
// engine. It never writes and never locks.
//
// Being right comes before being fast: it serves only configurations that it
// understands in full and that every engine accepting them reads alike. Any
// error, from Open or from Read, means "ask the engine".
package direct

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
)

const defaultWorkspace = "default"

// ErrAbsent means that the backend positively said that the workspace has no state.
var ErrAbsent = errors.New("the workspace has no state")

// Config is what an engine would be given.
type Config struct {
	// Type is backend_type.
	Type string
	// Settings is backend_config as the user wrote it.
	Settings map[string]json.RawMessage
	// Env is the engine's whole environment.
	Env map[string]string
	// Dir is where relative paths start.
	Dir string
}

// source is one backend type.
type source interface {
	read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error)
	close()
}

// Reader reads the states of one backend. It is safe for concurrent use, and
// keeps credentials and connections between calls.
type Reader struct{ source source }

// Open prepares a Reader without using the network. Its error is one line that
// says why the engine must do the reading, and names keys but never values.
func Open(config Config) (*Reader, error) {
	var open func(*settings) (source, error)
	switch config.Type {
	case "local":
		open = openLocal
	default:
		return nil, fmt.Errorf("the %s backend has no direct reader", config.Type)
	}
	s := newSettings(config)
	source, err := open(s)
	if s.err != nil {
		return nil, s.err
	} else if err != nil {
		return nil, err
	}
	if err := s.unknownKey(); err != nil {
		return nil, err
	}
	return &Reader{source}, nil
}

// Read streams a workspace's state: at most limit bytes of it if limit is
// positive, and otherwise all. Closing early is cheap.
func (r *Reader) Read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	// The engines demand the first; the dots would name another place once in a path.
	if workspace != url.PathEscape(workspace) || workspace == "" || workspace == "." || workspace == ".." {
		return nil, errors.New("the workspace name is not valid")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	body, err := r.source.read(ctx, workspace, limit)
	if err != nil || limit <= 0 {
		return body, err
	}
	return readCloser{io.LimitReader(body, limit), body}, nil
}

// Close drops idle connections.
func (r *Reader) Close() { r.source.close() }

type readCloser struct {
	io.Reader
	io.Closer
}
