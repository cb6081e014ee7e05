package backend

import (
	"testing"

	"terraform-resource/pkg/internal/environ"
)

// The tests of the binaries run these commands, but cannot choose the host name.
func TestCopyCommandNamesTheContainer(t *testing.T) {
	env := map[string]string{"ATC_EXTERNAL_URL": "https://ci.invalid/", "BUILD_TEAM_NAME": "ops", "BUILD_ID": "12"}
	for host, container := range map[string]string{
		"0b9e1c6a-52f1-4c7e-6d1b-3a4f5e6d7c8b": "--handle 0b9e1c6a-52f1-4c7e-6d1b-3a4f5e6d7c8b",
		"worker-1":                             "--step-type put",
	} {
		want := "fly intercept --url https://ci.invalid/teams/ops/builds/12 " + container + " -- cat '/my repo/x' < /dev/null > errored.tfstate"
		if got := copyCommand(environ.Of(env), host, "/my repo/x"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
