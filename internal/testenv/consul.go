package testenv

import (
	"net/http"
	"net/url"
	"os/exec"
	"syscall"
)

// Where a Consul server keeps state, and the token sent to it. It checks no credentials.
const (
	ConsulPath  = "terraform/state"
	ConsulToken = "canary-consul-token"
)

// Consul is a development agent.
type Consul struct {
	// Address is host and port.
	Address string
	t       T
}

// StartConsul starts a server that ends with the test.
func StartConsul(t T) *Consul {
	t.Helper()
	program := Tool(t, "bin", "consul")
	ports := serverProcess{
		// An agent cannot run without its RPC and LAN gossip listeners.
		ports: 3,
		stop:  syscall.SIGKILL,
		command: func(ports []string) *exec.Cmd {
			cmd := exec.Command(program, "agent", "-dev", "-node", "node-"+ports[0], "-log-level", "warn",
				"-bind", "127.0.0.1", "-client", "127.0.0.1",
				"-http-port", ports[0], "-server-port", ports[1], "-serf-lan-port", ports[2],
				"-hcl", "ports { dns = -1, grpc = -1, serf_wan = -1 }",
				"-hcl", "disable_update_check = true", "-hcl", "connect { enabled = false }")
			cmd.Env = []string{"CHECKPOINT_DISABLE=1"}
			return cmd
		},
		// Locks need sessions, which need the node to be registered and healthy.
		ready: func(ports []string) error {
			session := `{"Node": "node-` + ports[0] + `", "TTL": "10s"}`
			_, err := callServer(http.MethodPut, "http://127.0.0.1:"+ports[0]+"/v1/session/create", []byte(session))
			return err
		},
	}.start(t)
	return &Consul{Address: "127.0.0.1:" + ports[0], t: t}
}

// BackendConfig returns backend_config for this server.
func (c *Consul) BackendConfig() map[string]any {
	return map[string]any{"address": c.Address, "scheme": "http", "path": ConsulPath, "access_token": ConsulToken}
}

// Put stores a workspace's state, which must fit one entry of 512 KiB.
func (c *Consul) Put(workspace string, state []byte) {
	c.t.Helper()
	if _, err := callServer(http.MethodPut, c.entry(workspace), state); err != nil {
		c.t.Fatalf("%v", err)
	}
}

// Get returns a workspace's entry, and whether it exists. The entry of a large
// state is a list of its chunks.
func (c *Consul) Get(workspace string) ([]byte, bool) {
	c.t.Helper()
	return getFromServer(c.t, c.entry(workspace)+"?raw")
}

func (c *Consul) entry(workspace string) string {
	entry := "http://" + c.Address + "/v1/kv/" + ConsulPath
	if workspace != "default" {
		entry += "-env:" + url.PathEscape(workspace)
	}
	return entry
}
