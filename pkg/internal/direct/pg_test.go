package direct

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/testenv"
)

func TestPostgres(t *testing.T) {
	server := testenv.StartPostgres(t)
	wantFailure(t, newSetup(t, "pg", server.BackendConfig(), nil).open(), "SQLSTATE 42P01")
	if _, exists := server.Get("default"); exists {
		t.Error("a new server holds a state")
	}
	keywords := "host=127.0.0.1 port = " + server.Port + " user='terraform' dbname=postgres sslmode=disable"
	variables := vars{"PGHOST": "127.0.0.1", "PGPORT": server.Port, "PGUSER": testenv.PostgresUser,
		"PGPASSWORD": testenv.PostgresPassword, "PGDATABASE": testenv.PostgresDatabase, "PGSSLMODE": "disable"}

	// Terraform 0.13 fails to initialise while the table has no row.
	server.Put("default", []byte(stateText))
	forEngines(t, testenv.Supported, func(t *testing.T, i int, engine testenv.Engine) {
		s := []setup{
			newSetup(t, "pg", server.BackendConfig(), vars{"PGPASSWORD": "canary-loses"}),
			newSetup(t, "pg", keys{"conn_str": keywords, "schema_name": "odd-é name"}, nil).
				write(vars{"~/.pgpass": "*:*:*:terraform:" + testenv.PostgresPassword + "\n"}),
			newSetup(t, "pg", keys{}, vars{"PG_CONN_STR": server.ConnStr(), "PG_SCHEMA_NAME": "from_env"}),
			newSetup(t, "pg", keys{"table_name": "My States", "index_name": "mine", "schema_name": "tofu"}, variables),
		}[i]
		// Until the table exists, a read is an error and not an absence.
		s.init(engine)
		engineWrites(s, engine, "default", oddName)
	})

	reader := newSetup(t, "pg", server.BackendConfig(), nil).open()
	storedBytes(t, reader, "w", func(state []byte) { server.Put("w", state) })

	t.Run("null", func(t *testing.T) {
		server.Exec(`insert into terraform_remote_state.states (name) values ('null')`)
		wantState(t, reader, "null", 0, "")
	})
	t.Run("dropped connection", func(t *testing.T) {
		server.Exec(`select pg_terminate_backend(pid, 5000) from pg_stat_activity where pid <> pg_backend_pid() and usename is not null and datname is not null`)
		wantState(t, reader, "w", 1, "{")
	})
	t.Run("state replaced during a read", func(t *testing.T) {
		server.Put("moving", bytes.Repeat([]byte("a"), 2*pgFirstPiece))
		body, err := reader.Read(t.Context(), "moving", 0)
		if err != nil {
			t.Fatal(err)
		}
		server.Put("moving", bytes.Repeat([]byte("b"), 2*pgFirstPiece))
		_, err = io.ReadAll(body)
		wantError(t, err, "changed while it was read")
	})
	t.Run("state of exactly one piece", func(t *testing.T) {
		state := strings.Repeat("a", pgFirstPiece)
		server.Put("exact", []byte(state))
		wantState(t, reader, "exact", 0, state)
	})
	t.Run("wrong password", func(t *testing.T) {
		wantFailure(t, newSetup(t, "pg", keys{"conn_str": keywords + " password=canary-wrong"}, variables).open(), "SQLSTATE 28P01")
	})
	t.Run("SCRAM and a role that may only read", func(t *testing.T) {
		server.Exec(`set password_encryption = 'scram-sha-256'; create role viewer login password 'canary ''\' in role pg_read_all_data`)
		wantState(t, newSetup(t, "pg", keys{}, with(variables, vars{"PGUSER": "viewer", "PGPASSWORD": `canary '\`})).open(), "w", 1, "{")
	})
	t.Run("TLS", func(t *testing.T) {
		port, certificate := postgresOverTLS(t, server.Port)
		authority := newSetup(t, "", nil, nil).write(vars{"ca.pem": certificate}).dir + "/ca.pem"
		open := func(env vars) *Reader {
			return newSetup(t, "pg", keys{}, with(variables, vars{"PGPORT": port}, env)).write(vars{"ca.pem": certificate}).open()
		}
		wantState(t, open(vars{"PGSSLMODE": ""}), "w", 1, "{")
		wantState(t, open(vars{"PGSSLMODE": "verify-full", "PGSSLROOTCERT": authority}), "w", 1, "{")
		wantState(t, open(vars{"PG_CONN_STR": "sslmode=verify-full sslrootcert=" + authority}), "w", 1, "{")
		wantState(t, open(vars{"PG_CONN_STR": "postgres://127.0.0.1?sslmode=verify-full&sslrootcert=" + authority}), "w", 1, "{")
		wantState(t, open(vars{"PGSSLMODE": "verify-ca", "SSL_CERT_FILE": "ca.pem"}), "w", 1, "{")
		wantFailure(t, open(vars{"PGSSLMODE": "verify-full"}), "not trusted")
		wantFailure(t, open(vars{"PGSSLMODE": "verify-ca"}), "not trusted")
		// Unlike libpq, the engines never fall back to plain text.
		wantFailure(t, newSetup(t, "pg", keys{}, with(variables, vars{"PGSSLMODE": ""})).open(), "pg: the request failed")
	})
}

// postgresOverTLS puts TLS in front of a server.
func postgresOverTLS(t *testing.T, serverPort string) (port, certificate string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", "127.0.0.1:"+serverPort)
		if err != nil {
			return
		}
		defer server.Close()
		_, _ = io.CopyN(io.Discard, client, 8) // SSLRequest
		_, _ = client.Write([]byte("S"))
		secure := tls.Server(client, donor.TLS)
		go func() { _, _ = io.Copy(secure, server) }()
		_, _ = io.Copy(server, secure)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
}

func TestPostgresConnectionStrings(t *testing.T) {
	// Each result is user, password, host, port, database and options, as lib/pq reads them.
	for text, want := range map[string][]string{
		`postgresql://u:p%40%27@[::1]:6/d?options=-c+a%3Db`:    {"u", "p@'", "::1", "6", "d", "-c a=b"},
		`postgres://u:p@ss@127.0.0.1/d?binary_parameters=yes`:  {"u", "p@ss", "127.0.0.1", "5432", "d", ""},
		`postgres://127.0.0.1?user=u&password=p@ss`:            {"u", "p@ss", "127.0.0.1", "5432", "", ""},
		`postgres:///d?host=127.0.0.1&user=u`:                  {"u", "", "127.0.0.1", "5432", "d", ""},
		` host=::1 user = u password='a \'b\\' user=v dbname=`: {"v", `a 'b\`, "::1", "5432", "", ""},
		`host=::1 user=v password= user=u`:                     {"v", "user=u", "::1", "5432", "", ""},
		`host=database user=u dbname=database`:                 {"u", "", "database", "5432", "database", ""},
		`host=::1 dbname=a database=b`:                         nil,
		`host=::1 dbname='a'database = b`:                      nil,
		`postgres://u@127.0.0.1?database=b`:                    nil,
		`host=::1 password='open`:                              nil,
		`postgres://u@127.0.0.1?user=v`:                        nil,
		`postgres://u@127.0.0.1/d?sslmode=`:                    nil,
		`postgres://u@127.0.0.1/d#e`:                           nil,
		`postgres://u:%zz@127.0.0.1`:                           nil,
	} {
		var got []string
		if reader, err := Open(newSetup(t, "pg", keys{"conn_str": text}, nil).config()); err == nil {
			c := reader.source.(pgSource).config
			got = []string{c.User, c.Password, c.Host, fmt.Sprint(c.Port), c.Database, c.RuntimeParams["options"]}
			if c.TLSConfig == nil || len(c.Fallbacks) > 0 || c.RuntimeParams["binary_parameters"] != "" {
				t.Errorf("%s: got %+v", text, c)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}
