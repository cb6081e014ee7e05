package direct

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// pgFirstPiece and pgGrowth size the pieces of a whole read, in characters.
	pgFirstPiece = 256 << 10
	pgGrowth     = 16
	// pgMaxPiece exceeds the longest text that PostgreSQL stores.
	pgMaxPiece     = 1 << 30
	pgQueryTimeout = time.Minute
)

type pgSource struct {
	config *pgconn.Config
	roots  func() (*x509.CertPool, error) // nil unless the system's are needed
	query  string

	mu   sync.Mutex
	conn *pgconn.PgConn
	used time.Time
}

func openPostgres(s *settings) source {
	s.ignore("skip_schema_creation", "skip_table_creation", "skip_index_creation", "index_name")
	// Terraform reads its PG_ variables from 1.5 on. It needs a conn_str before that.
	if s.has("conn_str") && !s.has("schema_name") {
		s.refuseEnv("PG_SCHEMA_NAME")
	}
	schema := s.textOr("schema_name", cmp.Or(s.env["PG_SCHEMA_NAME"], "terraform_remote_state"))
	// Terraform 0.13 leaves the name unquoted, so the server folds its case.
	if schema != strings.ToLower(schema) || strings.Contains(schema, `"`) {
		s.decline("engines differ on capitals and quotes in %s", keyName("schema_name"))
	}
	if !s.has("table_name") {
		s.refuseEnv("PG_TABLE_NAME") // Only OpenTofu reads it.
	}
	table := pgIdentifier(schema) + "." + pgIdentifier(s.textOr("table_name", "states"))
	p := &pgSource{query: "select substr(data, 1, $2::int) from " + table + " where name = $1"}
	p.config, p.roots = pgConfig(s, pgParameters(s))
	return p
}

func pgIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (p *pgSource) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	stream := &pgStream{size: pgFirstPiece, fetch: func(size int) ([]byte, error) { return p.head(ctx, workspace, size) }}
	if limit > 0 {
		stream.size = int(min(limit, pgMaxPiece))
	}
	var err error
	if stream.data, err = stream.fetch(stream.size); err != nil {
		return nil, err
	}
	return io.NopCloser(stream), nil
}

// head returns the first size characters of a state.
func (p *pgSource) head(ctx context.Context, workspace string, size int) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A connection that sat through an apply may have been dropped in silence.
	if time.Since(p.used) > patience {
		p.disconnect()
	}
	reused := p.conn != nil
	rows, err := p.ask(ctx, workspace, size)
	if err != nil && reused && p.conn.IsClosed() && !pgconn.Timeout(err) {
		rows, err = p.ask(ctx, workspace, size)
	}
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, ErrAbsent
	case len(rows) > 1:
		return nil, reason("several rows have the workspace's name")
	}
	return rows[0][0], nil
}

func (p *pgSource) ask(ctx context.Context, workspace string, size int) ([][][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pgQueryTimeout)
	defer cancel()
	if p.conn == nil || p.conn.IsClosed() {
		if p.roots != nil {
			roots, err := p.roots()
			if err != nil {
				return nil, err
			}
			p.config.TLSConfig.RootCAs, p.roots = roots, nil
		}
		conn, err := pgconn.ConnectConfig(ctx, p.config)
		if err != nil {
			return nil, err
		}
		p.conn = conn
	}
	result := p.conn.ExecParams(ctx, p.query, [][]byte{[]byte(workspace), []byte(strconv.Itoa(size))}, nil, nil, nil).Read()
	p.used = time.Now()
	return result.Rows, result.Err
}

func (p *pgSource) disconnect() {
	if p.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = p.conn.Close(ctx)
		p.conn = nil
	}
}

func (p *pgSource) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnect()
}

// pgStream fetches ever longer heads of a row, since the server sends a value
// in one message and most readers stop early. Each head must begin with the one
// before, so what is read is one version of the state, and no transaction is held.
type pgStream struct {
	fetch        func(size int) ([]byte, error)
	data         []byte
	size, offset int
}

func (s *pgStream) Read(p []byte) (int, error) {
	for s.offset == len(s.data) {
		if len(s.data) < s.size || s.size == pgMaxPiece {
			return 0, io.EOF
		}
		size := min(s.size, pgMaxPiece/pgGrowth) * pgGrowth
		longer, err := s.fetch(size)
		if errors.Is(err, ErrAbsent) || err == nil && !bytes.HasPrefix(longer, s.data) {
			return 0, reason("the state changed while it was read")
		} else if err != nil {
			return 0, err
		}
		s.data, s.size = longer, size
	}
	n := copy(p, s.data[s.offset:])
	s.offset += n
	return n, nil
}
