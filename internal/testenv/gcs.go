package testenv

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// What a GCS server holds, and the token sent to it. It checks no credentials.
const (
	GCSBucket      = "states"
	GCSPrefix      = "terraform/state"
	GCSAccessToken = "canary-gcs-access-token"
)

// GCS is a fake-gcs-server with one bucket.
type GCS struct {
	URL string
	t   T
}

// StartGCS starts a server that ends with the test.
func StartGCS(t T) *GCS {
	t.Helper()
	program, seed := Tool(t, "bin", "fake-gcs-server"), t.TempDir()
	must(t, os.Mkdir(filepath.Join(seed, GCSBucket), 0o700))
	ports := serverProcess{
		ports: 1,
		stop:  syscall.SIGKILL,
		command: func(ports []string) *exec.Cmd {
			host := "127.0.0.1:" + ports[0]
			cmd := exec.Command(program, "-scheme", "http", "-host", "127.0.0.1", "-port", ports[0], "-backend", "memory",
				"-public-host", host, "-external-url", "http://"+host, "-data", seed, "-log-level", "error")
			cmd.Env = []string{}
			return cmd
		},
		ready: func(ports []string) error {
			_, err := callServer(http.MethodGet, "http://127.0.0.1:"+ports[0]+"/storage/v1/b/"+GCSBucket, nil)
			return err
		},
	}.start(t)
	return &GCS{URL: "http://127.0.0.1:" + ports[0], t: t}
}

// BackendConfig returns backend_config for this server. Terraform 0.13 has no
// storage_custom_endpoint and refuses it.
func (g *GCS) BackendConfig() map[string]any {
	return map[string]any{
		"bucket": GCSBucket, "prefix": GCSPrefix, "access_token": GCSAccessToken,
		"storage_custom_endpoint": g.URL + "/storage/v1/",
	}
}

// KeepVersions turns on the bucket's versioning.
func (g *GCS) KeepVersions() {
	_, err := callServer(http.MethodPatch, g.URL+"/storage/v1/b/"+GCSBucket, []byte(`{"versioning": {"enabled": true}}`))
	must(g.t, err)
}

// Put stores a workspace's state.
func (g *GCS) Put(workspace string, state []byte) {
	g.t.Helper()
	query := url.Values{"uploadType": {"media"}, "name": {gcsObject(workspace)}}
	if _, err := callServer(http.MethodPost, g.URL+"/upload/storage/v1/b/"+GCSBucket+"/o?"+query.Encode(), state); err != nil {
		g.t.Fatalf("%v", err)
	}
}

// Get returns a workspace's state, and whether it exists.
func (g *GCS) Get(workspace string) ([]byte, bool) {
	g.t.Helper()
	return getFromServer(g.t, g.URL+"/storage/v1/b/"+GCSBucket+"/o/"+url.PathEscape(gcsObject(workspace))+"?alt=media")
}

func gcsObject(workspace string) string { return GCSPrefix + "/" + workspace + ".tfstate" }
