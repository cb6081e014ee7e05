package direct

import (
	"cmp"
	"crypto/x509"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// pgVariables maps each connection parameter that is understood to its variable, if it has one.
var pgVariables = map[string]string{
	"host": "PGHOST", "port": "PGPORT", "dbname": "PGDATABASE", "user": "PGUSER", "password": "PGPASSWORD",
	"sslmode": "PGSSLMODE", "sslrootcert": "PGSSLROOTCERT", "sslcert": "PGSSLCERT", "sslkey": "PGSSLKEY",
	"options": "PGOPTIONS", "application_name": "PGAPPNAME", "search_path": "",
	// These make no difference to the bytes.
	"connect_timeout": "", "fallback_application_name": "", "binary_parameters": "", "disable_prepared_binary_result": "",
}

// pgParameters merges conn_str with the environment as lib/pq, the engines'
// driver, does. pgconn has other defaults, and reads the process's environment.
func pgParameters(s *settings) map[string]string {
	s.refuseEnv("PGHOSTADDR", "PGSERVICE", "PGSERVICEFILE", "PGSYSCONFDIR", "PGLOCALEDIR", "PGREALM", "PGKRBSRVNAME", "PGGSSLIB",
		"PGREQUIRESSL", "PGREQUIREPEER", "PGREQUIREAUTH", "PGCHANNELBINDING", "PGSSLCRL", "PGSSLSNI", "PGSSLNEGOTIATION",
		"PGSSLMINPROTOCOLVERSION", "PGTARGETSESSIONATTRS", "PGCLIENTENCODING")
	text, parse := s.text("conn_str", "PG_CONN_STR"), parsePgKeywords
	if strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://") {
		parse = parsePgURL
	}
	parameters, ok := parse(text)
	if !ok {
		s.decline("the form of %s is left to the engine", keyName("conn_str"))
		return nil
	}
	for name := range parameters {
		// The name is not shown: it may be part of a password with a space in it.
		if _, known := pgVariables[name]; !known {
			s.decline("a parameter in %s is left to the engine", keyName("conn_str"))
		}
	}
	for name, variable := range pgVariables {
		if _, given := parameters[name]; !given && variable != "" && s.env[variable] != "" {
			parameters[name] = s.env[variable]
		}
	}
	return parameters
}

func parsePgURL(text string) (map[string]string, bool) {
	address, err := url.Parse(text)
	if err != nil {
		return nil, false
	}
	query, err := url.ParseQuery(address.RawQuery)
	password, _ := address.User.Password()
	parameters := map[string]string{
		"user": address.User.Username(), "password": password,
		"host": address.Hostname(), "port": address.Port(), "dbname": strings.TrimPrefix(address.Path, "/"),
	}
	for name, values := range query {
		if parameters[name] != "" || len(values) > 1 {
			return nil, false
		}
		parameters[name] = values[0]
	}
	maps.DeleteFunc(parameters, func(_, value string) bool { return value == "" })
	return parameters, err == nil
}

func parsePgKeywords(text string) (map[string]string, bool) {
	pair := regexp.MustCompile(`(?s)^(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s\pZ'\\]*))(?:\s+|$)`)
	escape := regexp.MustCompile(`(?s)\\(.)`)
	parameters := map[string]string{}
	for text = strings.TrimSpace(text); text != ""; {
		match := pair.FindStringSubmatch(text)
		if match == nil {
			return nil, false
		}
		parameters[match[1]] = escape.ReplaceAllString(match[2], "$1") + match[3]
		text = text[len(match[0]):]
	}
	return parameters, true
}

// pgConfig also returns a loader if the connection needs the system's certificates.
func pgConfig(s *settings, given map[string]string) (*pgconn.Config, func() (*x509.CertPool, error)) {
	// Every parameter is spelt out, so that none is taken from the process.
	all := map[string]string{
		"host": cmp.Or(given["host"], "localhost"), "port": cmp.Or(given["port"], "5432"),
		"user": given["user"], "password": given["password"], "dbname": cmp.Or(given["dbname"], given["user"]),
		"passfile": "", "sslmode": cmp.Or(given["sslmode"], "require"), "sslrootcert": "", "sslcert": "", "sslkey": "",
		"sslcertmode": "allow", "sslsni": "1", "sslpassword": "", "sslnegotiation": "postgres",
		"connect_timeout": "5", "target_session_attrs": "any", "channel_binding": "disable", "require_auth": "",
		"min_protocol_version": "3.0", "max_protocol_version": "3.0",
	}
	if all["user"] == "" || strings.ContainsAny(all["host"], ",@") || !slices.Contains([]string{"disable", "require", "verify-ca", "verify-full"}, all["sslmode"]) {
		s.decline("%s needs a user, one host, and an sslmode that every engine knows", keyName("conn_str"))
	}
	if _, given := given["password"]; !given {
		file := cmp.Or(s.path(s.env["PGPASSFILE"]), s.homePath("~/.pgpass"))
		if info, err := os.Stat(file); err == nil && info.Mode().Perm()&0o077 == 0 {
			all["passfile"] = file
		}
	}
	if all["sslmode"] != "disable" {
		for _, name := range []string{"sslrootcert", "sslcert", "sslkey"} {
			all[name] = s.path(given[name])
		}
	}
	var text strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for name, value := range all {
		text.WriteString(name + "='" + quote.Replace(value) + "' ")
	}
	config, err := pgconn.ParseConfig(text.String())
	if err != nil {
		s.decline("%s, or a file that it names, cannot be used", keyName("conn_str"))
		return nil, nil
	}
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8"}
	for _, name := range []string{"options", "application_name", "search_path"} {
		if given[name] != "" {
			config.RuntimeParams[name] = given[name]
		}
	}
	if config.TLSConfig != nil && config.TLSConfig.RootCAs == nil && all["sslmode"] != "require" {
		return config, systemRoots(s)
	}
	return config, nil
}
