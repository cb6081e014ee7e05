package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// The credentials that a Postgres server demands, and its database.
const (
	PostgresUser     = "terraform"
	PostgresPassword = "canary-pg-password"
	PostgresDatabase = "postgres"
)

const nobodyID = 65534

// Postgres is a PostgreSQL server with password authentication and no TLS.
type Postgres struct {
	// Port is on 127.0.0.1.
	Port string
	t    T
}

// StartPostgres starts a server that ends with the test. PostgreSQL refuses to
// run as root, so under root it runs as nobody.
func StartPostgres(t T) *Postgres {
	t.Helper()
	home, installation := postgresHome(t)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(installation, "bin", program), append(args, "-D", filepath.Join(home, "data"))...)
		cmd.Dir, cmd.Env = home, []string{"PATH=/usr/bin:/bin", "TZ=GMT"}
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}
		}
		return cmd
	}
	// Terraform 0.13 cannot answer a SCRAM challenge.
	initdb := command("initdb", "--username", PostgresUser, "--pwfile", "password", "--auth", "md5",
		"--encoding", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	ports := serverProcess{
		ports: 1,
		// Unlike SIGKILL, this ends the server's children and frees its shared memory.
		stop: syscall.SIGQUIT,
		command: func(ports []string) *exec.Cmd {
			return command("postgres", "-h", "127.0.0.1", "-p", ports[0], "-k", "", "-F", "-c", "shared_buffers=16MB")
		},
		ready: func(ports []string) error {
			return (&Postgres{Port: ports[0]}).session(func(ctx context.Context, conn *pgx.Conn) error { return conn.Ping(ctx) })
		},
	}.start(t)
	return &Postgres{Port: ports[0], t: t}
}

// postgresHome returns a working directory and an installation that the
// server's user can reach, wherever the checkout and TMPDIR are.
func postgresHome(t T) (home, installation string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("preparing for PostgreSQL: %v", err)
		}
	}
	// A link may stand for the installation or for its programs alone.
	program, err := filepath.EvalSymlinks(Tool(t, "postgres", "bin", "postgres"))
	must(err)
	installation = filepath.Dir(filepath.Dir(program))
	root, parent := os.Geteuid() == 0, os.TempDir()
	if root {
		parent = "/tmp" // Open to all, and short enough for relocatePostgres.
	}
	home, err = os.MkdirTemp(parent, "pg")
	must(err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	password := filepath.Join(home, "password")
	must(os.WriteFile(password, []byte(PostgresPassword), 0o600))
	if !root {
		return home, installation
	}
	must(os.Chown(home, nobodyID, nobodyID))
	must(os.Chown(password, nobodyID, nobodyID))
	if reachableByAll(program) {
		return home, installation
	}
	copied := filepath.Join(home, "i")
	must(relocatePostgres(installation, copied))
	return home, copied
}

// relocatePostgres copies an installation. conda-forge's programs have their
// own path written into them, which only a path of equal length can replace.
func relocatePostgres(from, to string) error {
	if len(to) > len(from) {
		return fmt.Errorf("make %s readable by all, or move it to a longer path", from)
	}
	if err := errors.Join(exec.Command("cp", "-R", from, to).Run(), exec.Command("chmod", "-R", "a+rX", to).Run()); err != nil {
		return err
	}
	padded := strings.Repeat("/", len(from)-len(to)) + to
	for _, name := range []string{"initdb", "postgres"} {
		file := filepath.Join(to, "bin", name)
		program, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		// A child does the writing: a descriptor of ours could linger in another
		// test's fork and make the program "busy".
		write := exec.Command("dd", "of="+file, "bs=1M")
		write.Stdin = bytes.NewReader(bytes.ReplaceAll(program, []byte(from), []byte(padded)))
		if err := write.Run(); err != nil {
			return err
		}
	}
	return nil
}

func reachableByAll(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// ConnStr returns the connection string, password included.
func (p *Postgres) ConnStr() string {
	return "postgres://" + PostgresUser + ":" + PostgresPassword + "@127.0.0.1:" + p.Port + "/" + PostgresDatabase + "?sslmode=disable"
}

// BackendConfig returns backend_config for this server, with the default schema.
func (p *Postgres) BackendConfig() map[string]any {
	return map[string]any{"conn_str": p.ConnStr()}
}

// Exec runs SQL. Without arguments it may hold several statements.
func (p *Postgres) Exec(sql string, args ...any) {
	p.t.Helper()
	err := p.session(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
	must(p.t, err)
}

// Put stores a workspace's state in the default schema, which it creates if no engine has.
func (p *Postgres) Put(workspace string, state []byte) {
	p.t.Helper()
	p.Exec(`create schema if not exists terraform_remote_state;
		create sequence if not exists public.global_states_id_seq as bigint;
		create table if not exists terraform_remote_state.states (
			id bigint primary key default nextval('public.global_states_id_seq'), name text unique, data text)`)
	p.Exec(`insert into terraform_remote_state.states (name, data) values ($1, $2)
		on conflict (name) do update set data = excluded.data`, workspace, string(state))
}

// Get returns a workspace's state from the default schema, and whether it exists.
func (p *Postgres) Get(workspace string) ([]byte, bool) {
	p.t.Helper()
	var state []byte
	err := p.session(func(ctx context.Context, conn *pgx.Conn) error {
		err := conn.QueryRow(ctx, `select from pg_tables where schemaname = 'terraform_remote_state' and tablename = 'states'`).Scan()
		if err != nil {
			return err
		}
		return conn.QueryRow(ctx, `select data from terraform_remote_state.states where name = $1`, workspace).Scan(&state)
	})
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		p.t.Fatalf("%v", err)
	}
	return state, err == nil
}

// HoldCreationLock takes the lock that an engine holds while it creates a
// workspace in the default schema, until release is called or the test ends.
func (p *Postgres) HoldCreationLock() (release func()) {
	p.t.Helper()
	// Terraform has one such lock for the database. Current OpenTofu has one for each table.
	table := fnv.New32()
	table.Write([]byte("terraform_remote_state\x00states"))

	ctx := context.Background()
	conn, err := pgx.Connect(ctx, p.ConnStr())
	must(p.t, err)
	release = func() { _ = conn.Close(ctx) }
	p.t.Cleanup(release)
	if _, err := conn.Exec(ctx, `select pg_advisory_lock(-1), pg_advisory_lock($1)`, -int64(table.Sum32())); err != nil {
		p.t.Fatalf("%v", err)
	}
	return release
}

func (p *Postgres) session(use func(context.Context, *pgx.Conn) error) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, p.ConnStr()+"&connect_timeout=10")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(ctx, conn)
}
