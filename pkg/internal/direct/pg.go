package direct

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-resource/pkg/internal/diagnose"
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
	// table is quoted, with its schema.
	table string
	// creationKey is that of the lock which current OpenTofu holds while it creates a workspace. Other engines use -1.
	creationKey int64
}

func openPostgres(s *settings) source {
	s.ignore("skip_schema_creation", "skip_table_creation", "skip_index_creation", "index_name")
	// Terraform reads its PG_ variables from 1.5 on. It needs a conn_str before that.
	if s.has("conn_str") && !s.has("schema_name") {
		s.refuseEnv("PG_SCHEMA_NAME")
	}
	schema := s.textOr("schema_name", cmp.Or(s.env.Get("PG_SCHEMA_NAME"), "terraform_remote_state"))
	// Terraform 0.13 leaves the name unquoted, so the server folds its case.
	if schema != strings.ToLower(schema) || strings.Contains(schema, `"`) {
		s.decline("engines differ on capitals and quotes in %s", keyName("schema_name"))
	}
	if !s.has("table_name") {
		s.refuseEnv("PG_TABLE_NAME") // Only OpenTofu reads it.
	}
	table := s.textOr("table_name", "states")
	hash := fnv.New32()
	hash.Write([]byte(schema + "\x00" + table))
	return pgSource{pgConfig(s), pgIdentifier(schema) + "." + pgIdentifier(table), -int64(hash.Sum32())}
}

func pgIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// read makes a connection of its own, since one that was kept through an apply may have been dropped in silence.
func (p pgSource) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	stream := &pgStream{conn: conn, size: pgFirstPiece}
	stream.fetch = func(size int) ([]byte, error) { return p.head(ctx, conn, workspace, size) }
	if limit > 0 {
		stream.size = int(min(limit, pgMaxPiece))
	}
	stream.data, err = stream.fetch(stream.size)
	if err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// head returns the first size characters of a state.
func (p pgSource) head(ctx context.Context, conn *pgconn.PgConn, workspace string, size int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pgQueryTimeout)
	defer cancel()
	query := "select substr(data, 1, $2::int) from " + p.table + " where name = $1"
	result := conn.ExecParams(ctx, query, [][]byte{[]byte(workspace), []byte(strconv.Itoa(size))}, nil, nil, nil).Read()
	switch {
	case result.Err != nil:
		return nil, result.Err
	case len(result.Rows) == 0:
		return nil, ErrAbsent
	case len(result.Rows) > 1:
		return nil, reason("several rows have the workspace's name")
	}
	return result.Rows[0][0], nil
}

// holder looks for the advisory lock whose key is the id of the workspace's row. The
// engines store nothing with it, so the operation is unknown, and the holder is a session.
func (p pgSource) holder(ctx context.Context, workspace string) (diagnose.Lock, error) {
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return diagnose.Lock{}, err
	}
	defer conn.Close(ctx)
	// pg_locks shows a key of 64 bits in two halves, and covers all databases.
	// The first apply in `default` starts before its row exists, and keeps the lock that guards a creation.
	query := `select l.pid from pg_locks l
		join pg_database d on d.oid = l.database and d.datname = current_database()
		join ` + p.table + ` s on s.id = (l.classid::bigint << 32 | l.objid::bigint)
			or s.name = 'default' and (l.classid::bigint << 32 | l.objid::bigint) in (-1, $2::bigint)
		where l.locktype = 'advisory' and l.objsubid = 1 and l.granted and s.name = $1`
	result := conn.ExecParams(ctx, query, [][]byte{[]byte(workspace), strconv.AppendInt(nil, p.creationKey, 10)}, nil, nil, nil).Read()
	switch {
	case result.Err != nil:
		return diagnose.Lock{}, result.Err
	case len(result.Rows) == 0:
		return diagnose.Lock{}, ErrAbsent
	}
	return diagnose.Lock{Who: "the PostgreSQL session with pid " + string(result.Rows[0][0])}, nil
}

// pgStream fetches ever longer heads of a row, since the server sends a value
// in one message and most readers stop early. Each head must begin with the one
// before, so what is read is one version of the state, and no transaction is held.
type pgStream struct {
	conn         *pgconn.PgConn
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

func (s *pgStream) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return s.conn.Close(ctx)
}
