package backends

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
)

const awsCredentials = "[default]\naws_access_key_id = " + testenv.S3AccessKey + "\naws_secret_access_key = " + testenv.S3SecretKey + "\n"

// A first put creates its workspace in the scratch directory, so each of these paths is followed from both directories.
func TestRelativePathsStartAtTheModule(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*pipeline) Map{
		"backend_config, beside the module": func(p *pipeline) Map {
			p.write("repo/aws/credentials", awsCredentials)
			p.config()["shared_credentials_files"] = []string{"aws/credentials"}
			return Map{}
		},
		"env, in a sibling input, through the engine": func(p *pipeline) Map {
			p.write("secrets/aws", awsCredentials)
			p.Source["direct_read"] = false
			return Map{"env": Map{"AWS_SHARED_CREDENTIALS_FILE": "../secrets/aws"}}
		},
		"a module behind a link": func(p *pipeline) Map {
			p.write("deep/er/module/main.tf", outputsOnly)
			p.write("deep/er/aws", awsCredentials)
			if err := os.Symlink("deep/er/module", filepath.Join(p.inputs, "link")); err != nil {
				p.t.Fatal(err)
			}
			return Map{"terraform_source": "link", "env": Map{"AWS_SHARED_CREDENTIALS_FILE": "../aws"}}
		},
		"-backend-config": func(p *pipeline) Map {
			p.write("repo/backend.tfvars", `access_key = "`+testenv.S3AccessKey+`"`)
			return Map{"env": Map{"TF_CLI_ARGS_init": "-backend-config=backend.tfvars -backend-config secret_key=" + testenv.S3SecretKey}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := on(t, "s3", testenv.OpenTofu)
			merge(p.config(), Map{"access_key": nil, "secret_key": nil})
			p.Source["env_name"] = "staging"
			p.put(arrange(p))
			p.holds("staging", true)
			p.noSecretOnACommandLine()
		})
	}
}

func TestBackendFlagsMoveTheState(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["env_name"], p.Source["env"] = "staging", Map{"TF_CLI_ARGS_init": "-backend-config=workspace_key_prefix=moved -backend-config=key=overruled"}
	log := p.checks(p.put(nil)).Log
	if _, exists := p.S3.Get("moved/staging/terraform.tfstate"); !exists || !strings.Contains(log, throughEngine+"TF_CLI_ARGS holds -backend-config") {
		t.Errorf("the bucket holds %q, and check says:\n%s", p.S3.Keys(), log)
	}
}

func TestDataDir(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.Source["env_name"], p.Source["direct_read"] = "staging", false
	shared := t.TempDir()
	p.Source["env"] = Map{"TF_DATA_DIR": "../data"}
	r := p.ok(p.start(Map{"plan_only": true}).Wait())
	if _, err := os.Stat(filepath.Join(r.Dir, "repo", ".terraform")); err == nil {
		t.Errorf("the put made .terraform")
	}
	p.Source["env"] = Map{"TF_DATA_DIR": shared}
	p.checks(p.put(nil))
	if _, err := os.Stat(filepath.Join(shared, "terraform.tfstate")); err == nil {
		t.Errorf("the backend's credentials remain in TF_DATA_DIR")
	}
	p.holds("default", false)
}

func (p *pipeline) noSecretOnACommandLine() {
	p.t.Helper()
	for _, run := range p.Runs() {
		if strings.Contains(strings.ToLower(run), "canary") {
			p.t.Errorf("a secret is on the command line %q", run)
		}
	}
}
