package backends

import (
	"maps"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

func onHosted(t *testing.T, backend string, engine testenv.Engine, workspaces any) (*pipeline, *testenv.Hosted) {
	p, server := on(t, backend, engine), testenv.StartHosted(t)
	p.Source["backend_config"], p.stored = server.BackendConfig(workspaces), server.Get
	maps.Copy(p.Env, server.Env)
	return p, server
}

// The harness fails any put that leaves the token among its inputs.
func TestHostedContract(t *testing.T) {
	t.Parallel()
	t.Run("remote by prefix", func(t *testing.T) {
		each(t, []testenv.Engine{testenv.OpenTofu}, func(t *testing.T, engine testenv.Engine) {
			p, server := onHosted(t, "remote", engine, []Map{{"prefix": "app-"}})
			p.stored = func(name string) ([]byte, bool) { return server.Get("app-" + name) }
			contract{p, "staging", "production", true}.run()
		})
	})
	t.Run("cloud by tags", func(t *testing.T) {
		each(t, []testenv.Engine{testenv.Terraform}, func(t *testing.T, engine testenv.Engine) {
			p, _ := onHosted(t, "cloud", engine, Map{"tags": []string{"app"}})
			contract{p, "staging", "production", true}.run()
		})
	})
}

func TestHostedByName(t *testing.T) {
	t.Parallel()
	for backend, workspaces := range map[string]any{"remote": Map{"name": "app"}, "cloud": []Map{{"name": "app"}}} {
		t.Run(backend, func(t *testing.T) {
			each(t, current, func(t *testing.T, engine testenv.Engine) {
				p, _ := onHosted(t, backend, engine, workspaces)
				p.checks()
				p.holds("app", false)
				p.putFails(Map{"env_name": "staging"}, `holds one state`)
				version := p.put(nil)
				p.checks(version)
				version.EnvName = "app"
				p.gets(version, "metadata", "hello")
				p.put(Map{"action": "destroy"})
				p.holds("app", true)
			})
		})
	}
}

func TestHostedNamesThatCannotWork(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "remote", testenv.Terraform, Map{"prefix": "app-"})
	p.putFails(Map{"env_name": "default"}, `has no workspace named "default"`)
	p.putFails(Map{"env_name": "app-staging"}, `starts with backend_config.workspaces.prefix`)
	p.ran()
}

func TestHostedLastWorkspaceCanBeDestroyed(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "remote", testenv.Terraform, Map{"prefix": "app-"})
	p.Source["env_name"] = "only"
	delete(p.config(), "token")
	p.Source["registry_tokens"] = Map{p.config()["hostname"].(string): testenv.HostedToken}
	p.checks(p.put(nil))
	p.put(Map{"action": "destroy"})
	p.holds("app-only", false)
}

func TestCloudTakesItsHostFromEnv(t *testing.T) {
	t.Parallel()
	p, server := onHosted(t, "cloud", testenv.OpenTofu, Map{"name": "app"})
	delete(p.config(), "hostname")
	delete(p.config(), "organization")
	p.Source["env"] = Map{"TF_CLOUD_HOSTNAME": server.Host, "TF_CLOUD_ORGANIZATION": testenv.HostedOrganization}
	p.checks(p.put(nil))
}

// The engine adopts a workspace that lacks the tags, so its state must be read before the put goes on.
func TestCloudAdoptsAnUntaggedWorkspace(t *testing.T) {
	t.Parallel()
	p, server := onHosted(t, "cloud", testenv.OpenTofu, Map{"tags": []string{"app"}})
	server.Put("staging", plainState)
	r := p.ok(p.start(Map{"env_name": "staging", "plan_only": true}).Wait())
	if !strings.Contains(r.Stdout, "seeded") {
		t.Errorf("the plan's metadata lacks the existing outputs: %s", r.Stdout)
	}
}

func TestHostedWrongToken(t *testing.T) {
	t.Parallel()
	p, _ := onHosted(t, "cloud", testenv.Terraform, Map{"tags": []string{"app"}})
	p.config()["token"], p.Source["env_name"] = "canary-wrong-token", "staging"
	p.refused(p.Check(resource.Version{}), `denied access`)
}
