// Package direct reads the raw bytes of a state from its backend, and looks at
// its lock and its old versions, without an engine. It never writes and never locks.
//
// Being right comes before being fast: it serves only configurations that it
// understands in full and that every engine accepting them reads alike. Any
// error, from Open or from Read, means "ask the engine".
package direct

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"terraform-resource/pkg/internal/environ"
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
	Env environ.Environ
	// Dir is the module, where relative paths start. It is empty for check and get.
	Dir string
	// BesideEngine says that the engine reads the latest state, and the Reader only its lock and its old versions.
	BesideEngine bool
}

// source is one backend type. Its errors may hold secrets: explain filters them.
type source interface {
	read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error)
}

var openers = map[string]func(*settings) source{
	"s3": openS3, "gcs": openGCS, "azurerm": openAzure, "pg": openPostgres, "http": openHTTP, "local": openLocal,
}

// Reader reads the states of one backend. It is safe for concurrent use, and
// keeps credentials and HTTP connections between calls.
type Reader struct {
	backend string
	source  source
	clients []*http.Client
}

// Open prepares a Reader, and sends no request. Its error is one line that says
// why the engine must do the reading, and names keys but never values.
func Open(config Config) (*Reader, error) { return open(config.Type, newSettings(config)) }

func open(backend string, s *settings) (*Reader, error) {
	opener, known := openers[backend]
	if !known {
		return nil, fmt.Errorf("the %s backend has no direct reader", backend)
	}
	s.refuseFlags("init", "backend", "backend-config")
	s.requireExported(backend)
	source := opener(s)
	if err := cmp.Or(s.unknownKey(), s.err); err != nil {
		return nil, err
	}
	return &Reader{backend, source, s.clients}, nil
}

// Read streams a workspace's state: at most limit bytes of it if limit is
// positive, and otherwise all. Closing early is cheap.
func (r *Reader) Read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	// The engines accept only names that need no escaping. In a path, dots would name another place.
	if workspace != url.PathEscape(workspace) || workspace == "" || workspace == "." || workspace == ".." {
		return nil, errors.New("the workspace name is not valid")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	body, err := r.source.read(ctx, workspace, limit)
	if err != nil {
		return nil, explain(ctx, r.backend, err)
	}
	return newStream(ctx, r.backend, body, limit), nil
}

// Close drops idle connections.
func (r *Reader) Close() {
	for _, client := range r.clients {
		client.CloseIdleConnections()
	}
}

// stream explains the errors that arise after the first byte.
type stream struct {
	io.Reader
	io.Closer
	ctx     context.Context
	backend string
}

func newStream(ctx context.Context, backend string, body io.ReadCloser, limit int64) *stream {
	s := &stream{Reader: body, Closer: body, ctx: ctx, backend: backend}
	if limit > 0 {
		s.Reader = io.LimitReader(body, limit)
	}
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		err = explain(s.ctx, s.backend, err)
	}
	return n, err
}
