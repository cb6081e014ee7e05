package direct

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// usable holds a configuration of each backend that Open accepts. Nothing here is ever read.
var usable = map[string]keys{
	"s3":      {"bucket": "b", "key": "k", "region": "us-east-1", "access_key": "canary", "secret_key": "canary"},
	"gcs":     {"bucket": "b", "access_token": "canary"},
	"pg":      {"conn_str": "postgres://u:canary@127.0.0.1/d"},
	"http":    {"address": "https://u:canary@127.0.0.1/s?canary"},
	"local":   {},
	"azurerm": {"storage_account_name": "a", "container_name": "c", "key": "k", "access_key": "canary00"},
}

func TestOpenDeclines(t *testing.T) {
	var (
		noKeys  = keys{"access_key": nil, "secret_key": nil}
		envKeys = vars{"AWS_ACCESS_KEY_ID": "canary", "AWS_SECRET_ACCESS_KEY": "canary"}
		keyed   = "[default]\naws_access_key_id = canary\naws_secret_access_key = canary\n"
		entra   = keys{"access_key": nil, "use_azuread_auth": true, "tenant_id": "t", "client_id": "c"}
		google  = func(text string) keys { return keys{"access_token": nil, "credentials": text} }
	)
	for _, c := range []struct {
		backend string
		keys    keys
		env     vars
		files   vars
		want    string
	}{
		{"s3", keys{"novel\n": "canary"}, nil, nil, "`backend_config.novel\\n`"},
		{"s3", keys{"endpoints": keys{"novel": "canary"}}, nil, nil, "`backend_config.endpoints.novel`"},
		{"s3", keys{"endpoints.s3": "http://canary"}, nil, nil, "endpoints.s3"},
		{"s3", keys{"endpoints": []keys{{}, {}}}, nil, nil, "not one map"},
		{"s3", keys{"endpoints": keys{"s3": "http://canary"}, "endpoint": "http://canary"}, nil, nil, "both"},
		{"s3", keys{"endpoint": ""}, vars{"AWS_S3_ENDPOINT": "http://canary"}, nil, "an empty `backend_config.endpoint`"},
		{"s3", keys{"endpoint": "http://u:canary@h"}, nil, nil, "not a plain URL"},
		{"s3", keys{"endpoint": "http://h", "dynamodb_table": "canary"}, nil, nil, "dynamodb_table"},
		{"s3", keys{"key": "canary//k"}, nil, nil, "`backend_config.key`"},
		{"s3", keys{"key": 1.5}, nil, nil, "`backend_config.key`"},
		{"s3", keys{"workspace_key_prefix": "canary/"}, nil, nil, "workspace_key_prefix"},
		{"s3", keys{"bucket": "arn:aws:s3:::canary"}, nil, nil, "bucket"},
		{"s3", keys{"region": nil}, nil, nil, "region"},
		{"s3", keys{"secret_key": nil}, envKeys, nil, "secret_key"},
		{"s3", keys{"use_path_style": "canary"}, nil, nil, "neither true nor false"},
		{"s3", keys{"sse_customer_key": "canary"}, nil, nil, "sse_customer_key"},
		{"s3", keys{"role_arn": "canary", "assume_role": keys{"role_arn": "canary"}}, nil, nil, "`backend_config.role_arn`"},
		{"s3", keys{"http_proxy": "http://canary"}, vars{"HTTPS_PROXY": ""}, nil, "http_proxy"},
		{"s3", keys{"profile": "canary"}, nil, nil, "does not exist"},
		{"s3", keys{"shared_credentials_file": "$canary"}, nil, nil, "expanding"},
		{"s3", keys{"shared_credentials_file": "canary"}, vars{"AWS_SHARED_CREDENTIALS_FILE": "b"}, nil, "shared_credentials_file"},
		{"s3", nil, vars{"AWS_ENDPOINT_URL": "http://canary"}, nil, "AWS_ENDPOINT_URL "},
		{"s3", nil, vars{"AWS_ENDPOINT_URL_S3": "http://canary"}, nil, "AWS_ENDPOINT_URL_S3"},
		{"s3", nil, vars{"TF_CLI_ARGS_init": "-backend-config=key=canary"}, nil, "TF_CLI_ARGS holds -backend-config"},
		{"s3", nil, nil, vars{"~/.aws/config": "[default]\nendpoint_url = http://canary\n"}, "endpoint settings"},
		{"s3", noKeys, nil, nil, "instance metadata is turned off"},
		{"s3", with(noKeys, keys{"profile": "default"}), envKeys, vars{"~/.aws/credentials": keyed}, "engines differ"},
		{"s3", noKeys, vars{"AWS_WEB_IDENTITY_TOKEN_FILE": "/canary"}, vars{"~/.aws/credentials": keyed}, "engines differ"},
		{"s3", noKeys, vars{"AWS_WEB_IDENTITY_TOKEN_FILE": "canary"}, nil, "a relative path in AWS_WEB_IDENTITY_TOKEN_FILE"},
		{"s3", noKeys, vars{"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "canary"}, nil, "a relative path in AWS_CONTAINER"},
		{"s3", noKeys, nil, vars{"~/.aws/config": "[default]\nrole_arn = r\nweb_identity_token_file = canary\n"}, "a relative path in an AWS profile"},
		{"s3", with(noKeys, keys{"profile": "p"}), nil,
			vars{"~/.aws/credentials": keyed, "~/.aws/config": "[profile p]\nrole_arn = r\nsource_profile = default\nmfa_serial = canary\n"}, "not of a form"},
		{"s3", keys{"shared_credentials_file": "link/../canary"}, nil, nil, "in its middle"},
		{"s3", nil, vars{"AWS_CA_BUNDLE": "canary"}, nil, "CA bundle"},
		{"http", nil, vars{"SSL_CERT_DIR": "/canary"}, nil, "SSL_CERT_DIR differs"},
		{"s3", noKeys, nil, vars{"~/.aws/credentials": keyed + "role_arn = canary\nsource_profile = default\n"}, "engines differ"},
		{"s3", noKeys, nil, vars{"~/.aws/config": "[default]\ncredential_process = canary\n"}, "runs a program"},
		{"s3", noKeys, vars{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "/canary"}, nil, "not of a form"},
		{"gcs", keys{"universe_domain": "canary"}, nil, nil, "universe_domain"},
		{"gcs", keys{"encryption_key": "canary"}, nil, nil, "encryption_key"},
		{"gcs", nil, vars{"STORAGE_EMULATOR_HOST": "canary"}, nil, "STORAGE_EMULATOR_HOST"},
		{"gcs", nil, vars{"GOOGLE_STORAGE_CUSTOM_ENDPOINT": "http://canary"}, nil, "GOOGLE_STORAGE_CUSTOM_ENDPOINT"},
		{"gcs", google("canary"), nil, nil, "neither JSON"},
		{"gcs", google(`{"type": "service_account", "universe_domain": "canary"}`), nil, nil, "this kind"},
		{"gcs", google(`{"type": "external_account", "credential_source": {"environment_id": "aws1", "url": "canary"}}`), nil, nil, "this kind"},
		{"gcs", google(`{"type": "impersonated_service_account", "source_credentials": {"type": "canary"}}`), nil, nil, "this kind"},
		{"gcs", google(""), vars{"GOOGLE_APPLICATION_CREDENTIALS": "canary"}, nil, "cannot be read"},
		{"azurerm", keys{"storage_account_name": "canary.example/"}, nil, nil, "not a valid name"},
		{"azurerm", keys{"key": "canary?k"}, nil, nil, "`backend_config.key`"},
		{"azurerm", keys{"environment": "canary"}, nil, nil, "environment"},
		{"azurerm", keys{"metadata_host": "canary"}, nil, nil, "metadata_host"},
		{"azurerm", nil, vars{"ARM_METADATA_HOSTNAME": "canary"}, nil, "ARM_METADATA_HOSTNAME"},
		{"azurerm", nil, vars{"ARM_USE_DNS_ZONE_ENDPOINT": "true"}, nil, "lookup_blob_endpoint"},
		{"azurerm", entra, nil, nil, "other than a key"},
		{"azurerm", entra, vars{"ARM_CLIENT_SECRET": "canary", "ARM_CLIENT_CERTIFICATE_PATH": "canary"}, nil, "ARM_CLIENT_CERTIFICATE_PATH"},
		{"azurerm", entra, vars{"ARM_USE_OIDC": "true", "ARM_OIDC_REQUEST_URL": "http://canary"}, nil, "use_oidc"},
		{"azurerm", entra, vars{"ARM_USE_OIDC": "canary"}, nil, "neither true nor false"},
		{"azurerm", entra, vars{"ARM_USE_MSI": "true", "IDENTITY_ENDPOINT": "http://canary"}, nil, "IDENTITY_ENDPOINT"},
		{"azurerm", with(entra, keys{"tenant_id": "canary/", "client_secret": "canary"}), nil, nil, "tenant_id"},
		{"azurerm", with(entra, keys{"use_azuread_auth": nil, "client_secret": "canary"}), nil, nil, "subscription_id"},
		{"pg", keys{"conn_str": "user=u password=my canary=x"}, nil, nil, "a parameter in"},
		{"pg", keys{"conn_str": "host=127.0.0.1 user=u password=canary sslmode=prefer"}, nil, nil, "sslmode"},
		{"pg", keys{"conn_str": "user=u port=canary"}, nil, nil, "a parameter in"},
		{"pg", keys{"conn_str": "host=127.0.0.1,127.0.0.1 sslmode=disable"}, nil, nil, "one host"},
		{"pg", keys{"conn_str": "host=127.0.0.1,127.0.0.1"}, nil, nil, "one host"},
		{"pg", keys{"conn_str": "host=/canary"}, nil, nil, "one host"},
		{"pg", keys{"conn_str": "host=127.0.0.1 sslrootcert=canary"}, nil, nil, "absolute path"},
		{"pg", nil, vars{"PGSSLMODE": "prefer"}, nil, "sslmode"},
		{"pg", nil, vars{"PGSSLROOTCERT": "canary"}, nil, "a relative path in PGSSLROOTCERT"},
		{"pg", nil, vars{"PGPASSFILE": os.DevNull}, nil, "others can read"},
		{"pg", nil, nil, vars{"~/.postgresql/root.crt": "canary"}, "~/.postgresql"},
		{"pg", keys{"schema_name": "Canary"}, nil, nil, "schema_name"},
		{"pg", nil, vars{"PG_SCHEMA_NAME": "canary"}, nil, "PG_SCHEMA_NAME"},
		{"pg", nil, vars{"PG_TABLE_NAME": "canary"}, nil, "PG_TABLE_NAME"},
		{"pg", nil, vars{"PGSERVICE": "canary"}, nil, "PGSERVICE"},
		{"http", keys{"address": "http://u:canary@h:port"}, nil, nil, "address"},
		{"http", keys{"client_private_key_pem": "canary"}, nil, nil, "not a pair"},
		{"http", keys{"headers": keys{"range": "canary"}}, nil, nil, "headers"},
		{"local", keys{"path": ""}, nil, nil, "path"},
		{"local", nil, vars{"TF_CLI_ARGS": "-state=canary"}, nil, "TF_CLI_ARGS"},
	} {
		t.Run(c.backend+" "+c.want, func(t *testing.T) {
			_, err := Open(newSetup(t, c.backend, with(usable[c.backend], c.keys), c.env).write(c.files).config())
			wantError(t, err, c.want)
		})
	}
}

func TestOpenAcceptsWhatOnlyAffectsWrites(t *testing.T) {
	for backend, extra := range map[string]keys{
		"s3":   {"encrypt": "true", "acl": "private", "kms_key_id": "k", "dynamodb_table": "t", "use_lockfile": true, "max_retries": 9, "novel": nil},
		"gcs":  {"kms_encryption_key": "k"},
		"pg":   {"skip_schema_creation": true},
		"http": {"lock_address": "http://h", "update_method": "PUT", "retry_max": 5},
	} {
		newSetup(t, backend, with(usable[backend], extra), vars{"TF_CLI_ARGS_apply": "-parallelism=2", "AWS_PAGER": "less"}).open()
	}
}

func TestOpenNeverQuotesAValue(t *testing.T) {
	names := strings.Fields(`bucket key region endpoint endpoints profile token assume_role assume_role_with_web_identity role_arn
		assume_role_tags assume_role_duration_seconds allowed_account_ids shared_config_files insecure prefix credentials encryption_key
		storage_custom_endpoint impersonate_service_account_delegates conn_str schema_name address headers client_certificate_pem path
		storage_account_name container_name environment access_key sas_token`)
	values := []string{`"canary"`, `""`, `"://canary"`, `"canary='"`, `["canary"]`, `[null]`, `[]`, `{}`, `{"role_arn": "canary", "duration": "canary"}`,
		`[{"s3": ["canary"]}]`, `1e3`, `true`, `null`, `canary`}
	for backend, base := range usable {
		s := newSetup(t, backend, base, nil)
		for _, name := range names {
			for _, value := range values {
				config := s.config()
				config.Settings[name] = json.RawMessage(value)
				if _, err := Open(config); err != nil {
					wantError(t, err, "")
				}
			}
		}
	}
}
