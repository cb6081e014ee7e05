package backends

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

const awsCredentials = "[default]\naws_access_key_id = " + testenv.S3AccessKey + "\naws_secret_access_key = " + testenv.S3SecretKey + "\n"

// A first put creates its workspace in the scratch directory, so each of these paths is followed from both directories.
func TestRelativePathsStartAtTheModule(t *testing.T) {
	harness.Each(t, map[string]func(*harness.Resource) Map{
		"backend_config, beside the module": func(p *harness.Resource) Map {
			p.Write("repo/aws/credentials", awsCredentials)
			p.BackendConfig()["shared_credentials_files"] = []string{"aws/credentials"}
			return Map{}
		},
		"env, in a sibling input, through the engine": func(p *harness.Resource) Map {
			p.Write("secrets/aws", awsCredentials)
			p.Source["direct_read"] = false
			return Map{"env": Map{"AWS_SHARED_CREDENTIALS_FILE": "../secrets/aws"}}
		},
		"a module behind a link": func(p *harness.Resource) Map {
			p.Write("deep/er/module/main.tf", outputsOnly)
			p.Write("deep/er/aws", awsCredentials)
			harness.Must(p.T, os.Symlink("deep/er/module", filepath.Join(p.Inputs, "link")))
			return Map{"terraform_source": "link", "env": Map{"AWS_SHARED_CREDENTIALS_FILE": "../aws"}}
		},
		"-backend-config": func(p *harness.Resource) Map {
			p.Write("repo/backend.tfvars", `access_key = "`+testenv.S3AccessKey+`"`)
			return Map{"env": Map{"TF_CLI_ARGS_init": "-backend-config=backend.tfvars -backend-config secret_key=" + testenv.S3SecretKey}}
		},
	}, func(t *testing.T, arrange func(*harness.Resource) Map) {
		p := on(t, "s3", testenv.OpenTofu)
		harness.Merge(p.BackendConfig(), Map{"access_key": nil, "secret_key": nil})
		p.Source["env_name"] = "staging"
		p.MustPut(arrange(p))
		p.Holds("staging")
		noSecretOnACommandLine(p)
	})
}

func TestBackendFlagsMoveTheState(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["env_name"], p.Source["env"] = "staging", Map{"TF_CLI_ARGS_init": "-backend-config=workspace_key_prefix=moved -backend-config=key=overruled"}
	p.MustCheck(p.MustPut(nil).Version).Logs(throughEngine + "TF_CLI_ARGS holds -backend-config")
	if _, exists := p.S3.Get("moved/staging/terraform.tfstate"); !exists {
		t.Errorf("the bucket holds %q", p.S3.Keys())
	}
}

func TestDataDir(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.Source["env_name"], p.Source["direct_read"] = "staging", false
	shared := t.TempDir()
	p.Source["env"] = Map{"TF_DATA_DIR": "../data"}
	r := p.MustPut(Map{"plan_only": true})
	if _, err := os.Stat(filepath.Join(r.Dir, "repo", ".terraform")); err == nil {
		t.Errorf("the put made .terraform")
	}
	p.Source["env"] = Map{"TF_DATA_DIR": shared}
	p.MustCheck(p.MustPut(nil).Version)
	if _, err := os.Stat(filepath.Join(shared, "terraform.tfstate")); err == nil {
		t.Errorf("the backend's credentials remain in TF_DATA_DIR")
	}
	p.Lacks("default")
}

func noSecretOnACommandLine(p *harness.Resource) {
	p.T.Helper()
	for _, run := range p.Runs() {
		if strings.Contains(strings.ToLower(run), "canary") {
			p.T.Fatalf("a secret is on the command line %q", run)
		}
	}
}
