package backends

import (
	"net/url"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// moveIntoModule turns the resource's backend into a block of its module, and leaves only the named settings under source.
func moveIntoModule(r *harness.Resource, credentials ...string) {
	block, kept := r.BackendConfig(), Map{}
	for _, name := range credentials {
		kept[name] = block[name]
		delete(block, name)
	}
	settings := Map{"backend": Map{r.Source["backend_type"].(string): block}}
	if r.Source["backend_type"] == "cloud" {
		settings = Map{"cloud": block}
	}
	r.Write("repo/backend.tf.json", harness.EncodeJSON(r.T, Map{"terraform": settings}))
	harness.Merge(r.Source, Map{"backend_type": nil, "backend_config": kept})
}

// adopted demands that a put names its state, and that get and check find that by the version alone.
func adopted(r *harness.Resource, workspace, address string) {
	r.MustCheck()
	put := r.MustPut(nil)
	if !strings.Contains(put.Log, address) || strings.Contains(put.Log, "which `source` lacks") {
		r.T.Fatalf("want a log that names %s, and misses nothing:\n%s", address, put.Log)
	}
	r.Holds(workspace)
	r.MustGet(put.Version).Wrote("metadata", `{"greeting":"hello"}`)
	if versions := r.Check(put.Version).Succeeds().Versions; len(versions) != 1 || versions[0] != put.Version {
		r.T.Fatalf("check answered %+v, want %+v", versions, put.Version)
	}
}

func TestModulesOwnBackend(t *testing.T) {
	t.Parallel()
	type backend struct {
		credentials []string
		address     string
	}
	for name, b := range map[string]backend{
		"gcs":        {[]string{"access_token"}, "gs://" + testenv.GCSBucket + "/" + testenv.GCSPrefix + "/default.tfstate"},
		"azurerm":    {[]string{"access_key"}, "/" + testenv.AzureKey + " in the storage account " + testenv.AzureAccount},
		"consul":     {[]string{"access_token"}, "the Consul key " + testenv.ConsulPath},
		"kubernetes": {[]string{"token", "cluster_ca_certificate"}, "/tfstate-default-" + testenv.KubernetesSuffix},
		"http":       {[]string{"username", "password"}, "/state\n"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
				r := on(t, name, engine)
				moveIntoModule(r, b.credentials...)
				adopted(r, "default", b.address)
			})
		})
	}
	t.Run("pg", func(t *testing.T) {
		harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
			r := on(t, "pg", engine)
			connection, err := url.Parse(r.BackendConfig()["conn_str"].(string))
			harness.Must(t, err)
			password, _ := connection.User.Password()
			connection.User = url.User(connection.User.Username())
			r.BackendConfig()["conn_str"], r.Source["env"] = connection.String(), Map{"PGPASSWORD": password}
			moveIntoModule(r)
			adopted(r, "default", `the row "default" of terraform_remote_state.states`)
		})
	})
	t.Run("cloud", func(t *testing.T) {
		harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
			r, _ := onHosted(t, "cloud", engine, Map{"name": "app"})
			moveIntoModule(r, "token")
			adopted(r, "app", `the workspace "app" of the organization`)
		})
	})
}

func TestWorkspaceLabelsASingleState(t *testing.T) {
	t.Parallel()
	r := on(t, "http", testenv.Terraform)
	r.Put(Map{"env_name": "prod"}).Fails("holds one state(?s).*`workspace: default`")
	version := r.MustPut(Map{"env_name": "prod", "workspace": "default"}).Version
	r.MustGet(version).Wrote("name", "prod")
	if versions := r.Check(version).Succeeds().Versions; len(versions) != 1 || versions[0] != version {
		t.Fatalf("check answered %+v, want %+v", versions, version)
	}
}

// The put exports PG* into its own process for the library, which must not make them look like those of source.
func TestAVariableInParamsMovesTheState(t *testing.T) {
	t.Parallel()
	r := on(t, "pg", testenv.OpenTofu)
	put := r.MustPut(Map{"env_name": "staging", "env": Map{"PG_SCHEMA_NAME": "elsewhere"}})
	harness.Contains(t, put.Version.Backend, `"schema_name":"elsewhere"`)
	r.MustGet(put.Version).Wrote("outputs/greeting", "hello")
}

func TestOneDatabaseUnderTwoNames(t *testing.T) {
	t.Parallel()
	p := on(t, "pg", testenv.Terraform)
	other := strings.Replace(p.BackendConfig()["conn_str"].(string), "127.0.0.1", "localhost", 1)
	put := p.MustPut(Map{"env_name": "staging", "backend_config": Map{"conn_str": other}})
	p.MustGet(put.Version).Wrote("outputs/greeting", "hello")
	answers(p, put.Version, put.Version)
}

func TestAnEndpointInParamsIsNamed(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	delete(p.BackendConfig(), "endpoints")
	p.Source["env"] = Map{"AWS_ENDPOINT_URL_S3": p.Proxy.URL}
	elsewhere := Map{"AWS_ENDPOINT_URL_S3": testenv.StartS3(t).URL}
	p.MustPut(Map{"env_name": "staging", "env": elsewhere}).Logs("this put had `env.AWS_ENDPOINT_URL_S3`, which `source` lacks")
}
