package direct

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-resource/internal/fspath"
	"terraform-resource/internal/lazy"
)

// The engines connect with lib/pq. This file declines where pgconn would read their settings otherwise.
var (
	pgKeys     = []string{"host", "port", "dbname", "user", "password", "options", "application_name", "search_path", "connect_timeout"}
	pgFileKeys = []string{"sslrootcert", "sslcert", "sslkey"}
	// pgDriverKeys mean something to lib/pq alone. pgconn would send them to the server, which refuses them.
	pgDriverKeys = []string{"fallback_application_name", "binary_parameters", "disable_prepared_binary_result"}
)

func pgConfig(s *settings) *pgconn.Config {
	refuseDoubtfulPgEnvironment(s)
	text, ok := spellForPgconn(s.text("conn_str", "PG_CONN_STR"))
	if !ok {
		s.decline("the form of %s is left to the engine", keyName("conn_str"))
	}
	for _, key := range pgFileKeys {
		if strings.Count(text, key) != strings.Count(text, key+"=/") {
			s.decline("%s in %s is left to the engine unless it is a plain absolute path", key, keyName("conn_str"))
		}
	}
	allowed := slices.Concat(pgKeys, pgFileKeys, pgDriverKeys)
	config, err := pgconn.ParseConfigWithOptions(text, pgconn.ParseConfigOptions{ConnStringAllowedKeys: allowed})
	// A string that parses only once sslmode is allowed is one that sets it.
	setsMode := err != nil || s.env.Get("PGSSLMODE") != ""
	if err != nil {
		config, err = pgconn.ParseConfigWithOptions(text, pgconn.ParseConfigOptions{ConnStringAllowedKeys: append(allowed, "sslmode")})
	}
	if err != nil {
		// The error is not shown: it may quote part of a password with a space in it.
		s.decline("a parameter in %s, or a file that it names, is left to the engine", keyName("conn_str"))
		return nil
	}
	// Without an sslmode pgconn falls back to plain text, and lib/pq requires TLS.
	if !setsMode && len(config.Fallbacks) == 1 && config.TLSConfig != nil && config.TLSConfig.RootCAs == nil {
		config.Fallbacks = nil
	}
	// Without a host pgconn takes a socket, and lib/pq takes localhost.
	if len(config.Fallbacks) > 0 || filepath.IsAbs(config.Host) {
		s.decline("%s needs one host on the network, and an sslmode that every engine knows", keyName("conn_str"))
	}

	if secure := config.TLSConfig; secure != nil && secure.RootCAs == nil {
		secure.RootCAs = s.connection().Roots()
	}
	config.ConnectTimeout = 5 * time.Second
	config.ChannelBinding = "disable"
	config.RuntimeParams["client_encoding"] = "UTF8"
	for _, key := range pgDriverKeys {
		delete(config.RuntimeParams, key)
	}
	return config
}

func refuseDoubtfulPgEnvironment(s *settings) {
	s.refuseEnv("PGHOSTADDR", "PGSERVICE", "PGSERVICEFILE", "PGSYSCONFDIR", "PGLOCALEDIR", "PGREALM", "PGKRBSRVNAME", "PGGSSLIB",
		"PGREQUIRESSL", "PGREQUIREPEER", "PGREQUIREAUTH", "PGCHANNELBINDING", "PGSSLCRL", "PGSSLSNI", "PGSSLNEGOTIATION",
		"PGSSLMINPROTOCOLVERSION", "PGSSLCERTMODE", "PGSSLPASSWORD", "PGTARGETSESSIONATTRS", "PGCLIENTENCODING")
	s.requireAbsolute("PGPASSFILE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY")
	s.requireSameInProcess("HOME")
	if fspath.Exists(s.expandHome("~/.postgresql")) {
		s.decline("certificates in ~/.postgresql are left to the engine")
	}
	passwords, err := os.Stat(cmp.Or(s.env.Get("PGPASSFILE"), s.expandHome("~/.pgpass")))
	if err == nil && passwords.Mode().Perm()&0o077 != 0 {
		s.decline("the engine ignores a password file that others can read")
	}
}

// setsDatabase finds the keyword `database`. pgconn takes it for `dbname` and lets the last one win,
// while lib/pq sends both to the server in no fixed order. A false match only costs an engine's read.
var setsDatabase = lazy.Regexp(`database[[:space:]]*=`)

// spellForPgconn rewrites a URL so that pgconn, which reads it as libpq does,
// finds what lib/pq finds through net/url. They differ on "@", "+" and "#".
func spellForPgconn(text string) (string, bool) {
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		return text, !setsDatabase().MatchString(text)
	}
	address, err := url.Parse(text)
	if err != nil || address.Fragment != "" {
		return "", false
	}
	query, err := url.ParseQuery(address.RawQuery)
	password, _ := address.User.Password()
	beforeQuery := map[string]string{
		"user": address.User.Username(), "password": password,
		"host": address.Hostname(), "port": address.Port(), "dbname": strings.TrimPrefix(address.Path, "/"),
	}
	for key, values := range query {
		// The two differ on which value wins if a key is given twice, and on what an empty one means.
		if beforeQuery[key] != "" || len(values) > 1 || values[0] == "" || key == "database" {
			return "", false
		}
	}
	address.RawQuery = strings.NewReplacer("+", "%20", "%2F", "/").Replace(query.Encode())
	return address.String(), err == nil
}
