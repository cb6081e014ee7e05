package backends

import (
	"maps"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

func onHosted(t *testing.T, backend string, engine testenv.Engine, workspaces any) (*harness.Resource, *testenv.Hosted) {
	p, server := on(t, "s3", engine), testenv.StartHosted(t)
	p.Source["backend_type"] = backend
	p.Source["backend_config"], p.Stored = server.BackendConfig(workspaces), server.Get
	maps.Copy(p.Env, server.Env)
	return p, server
}

// The harness fails any put that leaves the token among its inputs.
func TestHostedContract(t *testing.T) {
	t.Parallel()
	t.Run("remote by prefix", func(t *testing.T) {
		harness.EachEngine(t, []testenv.Engine{testenv.OpenTofu}, func(t *testing.T, engine testenv.Engine) {
			p, server := onHosted(t, "remote", engine, []Map{{"prefix": "app-"}})
			p.Stored = func(name string) ([]byte, bool) { return server.Get("app-" + name) }
			contract{p, "staging", "production", true}.run()
		})
	})
	t.Run("cloud by tags", func(t *testing.T) {
		harness.EachEngine(t, []testenv.Engine{testenv.Terraform}, func(t *testing.T, engine testenv.Engine) {
			p, _ := onHosted(t, "cloud", engine, Map{"tags": []string{"app"}})
			contract{p, "staging", "production", true}.run()
		})
	})
}

func TestHostedByName(t *testing.T) {
	t.Parallel()
	for backend, workspaces := range map[string]any{"remote": Map{"name": "app"}, "cloud": []Map{{"name": "app"}}} {
		t.Run(backend, func(t *testing.T) {
			harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
				p, _ := onHosted(t, backend, engine, workspaces)
				p.MustCheck()
				p.Lacks("app")
				p.Put(Map{"env_name": "staging"}).Fails(`holds one state`)
				version := p.MustPut(nil).Version
				p.MustCheck(version)
				version.EnvName = "app"
				p.MustGet(version).Wrote("metadata", "hello")
				p.MustPut(Map{"action": "destroy"})
				p.Holds("app")
			})
		})
	}
}

func TestHostedNamesThatCannotWork(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "remote", testenv.Terraform, Map{"prefix": "app-"})
	p.Put(Map{"env_name": "default"}).Fails(`has no workspace named "default"`)
	p.Put(Map{"env_name": "app-staging"}).Fails(`starts with backend_config.workspaces.prefix`)
	p.Ran()
}

func TestHostedLastWorkspaceCanBeDestroyed(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "remote", testenv.Terraform, Map{"prefix": "app-"})
	p.Source["env_name"] = "only"
	delete(p.BackendConfig(), "token")
	p.Source["registry_tokens"] = Map{p.BackendConfig()["hostname"].(string): testenv.HostedToken}
	p.MustCheck(p.MustPut(nil).Version)
	p.MustPut(Map{"action": "destroy"})
	p.Lacks("app-only")
}

func TestCloudTakesItsHostFromEnv(t *testing.T) {
	t.Parallel()
	p, server := onHosted(t, "cloud", testenv.OpenTofu, Map{"name": "app"})
	delete(p.BackendConfig(), "hostname")
	delete(p.BackendConfig(), "organization")
	p.Source["env"] = Map{"TF_CLOUD_HOSTNAME": server.Host, "TF_CLOUD_ORGANIZATION": testenv.HostedOrganization}
	p.MustCheck(p.MustPut(nil).Version)
}

func TestCloudWithoutWorkspaces(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p, server := onHosted(t, "cloud", engine, nil)
		// A name this short cannot be found by a prefix, as longer ones are.
		for _, name := range []string{"staging", "qa"} {
			p.Source["env_name"] = name
			p.MustCheck()
			p.Get(seeded(name), nil, t.TempDir()).Fails("does not exist")
			p.Lacks(name)
		}
		p.MustPut(Map{"action": "destroy"}).Logs("nothing to destroy")
		p.MustPut(Map{"action": "unlock", "lock_id": "any"})
		p.Lacks("qa")

		version := p.MustPut(nil).Version
		p.Holds("qa")
		p.MustCheck(version)
		server.Put("staging", plainState)
		p.MustGet(seeded("staging")).Wrote("metadata", "seeded")
		p.Put(Map{"env_name": "default"}).Fails(`has no workspace named "default"`)
	})
}

func TestCloudWithoutWorkspacesTakesAGeneratedName(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "cloud", testenv.Terraform, nil)
	delete(p.BackendConfig(), "workspaces")
	p.Holds(p.MustPut(Map{"generate_random_name": true}).Version.EnvName)
}

// The engine adopts a workspace that lacks the tags, so its state must be read before the put goes on.
func TestCloudAdoptsAnUntaggedWorkspace(t *testing.T) {
	t.Parallel()
	p, server := onHosted(t, "cloud", testenv.OpenTofu, Map{"tags": []string{"app"}})
	server.Put("staging", plainState)
	r := p.MustPut(Map{"env_name": "staging", "plan_only": true})
	harness.Contains(t, r.Stdout, "seeded") // the plan's metadata has the existing outputs
}

func TestHostedWrongToken(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "cloud", testenv.Terraform, Map{"tags": []string{"app"}})
	p.BackendConfig()["token"], p.Source["env_name"] = "canary-wrong-token", "staging"
	p.Check(resource.Version{}).Fails(`denied access`)
}
