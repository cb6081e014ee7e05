package direct

import (
	"os"
	"path/filepath"
	"testing"

	"terraform-resource/pkg/internal/environ"
)

func TestExportSetsOnlyWhatTheLibrariesRead(t *testing.T) {
	for name, exported := range map[string]bool{
		"AWS_PROFILE": true, "GOOGLE_CREDENTIALS": true, "GCE_METADATA_ROOT": true, "PGPASSWORD": true,
		"HTTPS_PROXY": false, "SSL_CERT_FILE": false, "AWS_CA_BUNDLE": false, "HOME": false, "PATH": false, "TF_VAR_password": false,
	} {
		t.Setenv(name, "inherited")
		Export(environ.Of(vars{name: "from env"}))
		if got := os.Getenv(name); (got == "from env") != exported {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestOpenDeclinesWhereTheProcessDiffers(t *testing.T) {
	for _, c := range []struct{ backend, variable string }{
		{"s3", "AWS_PROFILE"}, {"s3", "SSL_CERT_FILE"}, {"gcs", "GOOGLE_APPLICATION_CREDENTIALS"}, {"pg", "PGDATABASE"}, {"pg", "HOME"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			config := newSetup(t, c.backend, usable[c.backend], nil).config()
			t.Setenv(c.variable, "/canary")
			_, err := Open(config)
			wantError(t, err, c.variable+" differs")
		})
	}

	config := newSetup(t, "s3", usable["s3"], nil).config()
	config.Env = config.Env.Set("AWS_SESSION_TOKEN", "canary")
	_, err := Open(config)
	wantError(t, err, "AWS_SESSION_TOKEN differs")
	if value, set := os.LookupEnv("AWS_SESSION_TOKEN"); set {
		t.Errorf("Open set the variable to %q", value)
	}

	// Another backend's library never reads it.
	config = newSetup(t, "gcs", usable["gcs"], nil).config()
	config.Env = config.Env.Set("AWS_SESSION_TOKEN", "canary")
	if _, err := Open(config); err != nil {
		t.Error(err)
	}
}

func TestARelativePathNeedsAModule(t *testing.T) {
	config := newSetup(t, "s3", usable["s3"], vars{"AWS_SHARED_CREDENTIALS_FILE": "canary"}).config()
	config.Dir = ""
	_, err := Open(config)
	wantError(t, err, "without a module")
}

func TestAPathLeavesALinkedModuleFromItsTarget(t *testing.T) {
	s := newSetup(t, "local", keys{"path": "../state"}, nil).write(vars{"deep/module/main.tf": "", "deep/state": "right", "state": "wrong"})
	s.dir = filepath.Join(s.dir, "link")
	if err := os.Symlink("deep/module", s.dir); err != nil {
		t.Fatal(err)
	}
	wantState(t, s.open(), "default", 0, "right")
}
