package harness

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/testenv"
)

// Backend is a test's view of the states, which goes round both the resource and the proxy.
type Backend struct {
	// Stored returns the state of a workspace, and whether there is one.
	Stored func(workspace string) ([]byte, bool)
	Store  func(workspace string, state []byte)
	// Locked reports whether any lock is held. It sees the locks of s3 and http only.
	Locked func() bool
}

// Server is a backend's server from testenv.
type Server interface {
	BackendConfig() Map
	Get(workspace string) ([]byte, bool)
	Put(workspace string, state []byte)
}

// UseServer keeps the states on a server that the test has started.
func (r *Resource) UseServer(backendType string, server Server) {
	r.Source["backend_type"], r.Source["backend_config"] = backendType, server.BackendConfig()
	r.Stored, r.Store = server.Get, server.Put
}

// UseBackend keeps the states in a backend of that type. Those of s3, azurerm and http are behind Proxy.
func (r *Resource) UseBackend(backendType string) {
	r.T.Helper()
	delete(r.Source, "storage")
	r.Source["backend_type"] = backendType
	switch backendType {
	case "s3":
		r.Source["backend_config"] = testenv.S3BackendConfig(r.Proxy.URL, r.Engine)
		r.Stored = func(workspace string) ([]byte, bool) { return r.S3.Get(S3Key(workspace)) }
		r.Store = func(workspace string, state []byte) { r.S3.Put(S3Key(workspace), state) }
		r.Locked = func() bool {
			return slices.ContainsFunc(r.S3.Keys(), func(key string) bool { return strings.HasSuffix(key, ".tflock") })
		}
	case "http":
		server := testenv.StartHTTPBackend(r.T)
		r.Proxy = StartProxy(r.T, server.Handler)
		server.URL = r.Proxy.URL
		r.Source["backend_config"] = server.BackendConfig()
		r.Stored = func(string) ([]byte, bool) { return server.Get() }
		r.Store = func(_ string, state []byte) { server.Put(state) }
		r.Locked = server.Locked
	case "gcs":
		r.UseServer("gcs", testenv.StartGCS(r.T))
	case "azurerm":
		r.UseAzure(testenv.StartAzure(r.T))
	case "pg":
		r.UseServer("pg", testenv.StartPostgres(r.T))
	case "consul":
		r.UseServer("consul", testenv.StartConsul(r.T))
	case "kubernetes":
		r.UseServer("kubernetes", testenv.StartKubernetes(r.T))
	case "local":
		r.useLocal()
	default:
		r.T.Fatalf("no server for the backend %q", backendType)
	}
}

// UseDynamoDB gives the s3 backend a lock table, behind Proxy too.
func (r *Resource) UseDynamoDB() *testenv.LockTable {
	table := new(testenv.LockTable)
	r.Proxy = StartProxy(r.T, table.Beside(r.S3.Handler))
	settings := r.BackendConfig()
	settings["dynamodb_table"] = "locks"
	if _, current := settings["endpoints"]; current {
		settings["endpoints"] = map[string]string{"s3": r.Proxy.URL, "dynamodb": r.Proxy.URL}
	} else {
		settings["endpoint"], settings["dynamodb_endpoint"] = r.Proxy.URL, r.Proxy.URL
	}
	r.Locked = table.Locked
	return table
}

// UseAzure keeps the states in a container of a stand-in for Azure. All of Azure's hosts are behind Proxy.
func (r *Resource) UseAzure(azure *testenv.Azure) {
	r.UseServer("azurerm", azure)
	r.Proxy = StartProxy(r.T, azure.Handler)
	maps.Copy(r.Env, azure.StartTunnel(r.Proxy, r.outside))
}

func (r *Resource) useLocal() {
	dir := r.T.TempDir()
	file := func(workspace string) string {
		if workspace == "default" {
			workspace = "default.d/default"
		}
		return filepath.Join(dir, workspace, "terraform.tfstate")
	}
	r.Source["backend_config"] = Map{"path": file("default"), "workspace_dir": dir}
	r.Source["allow_local_backend"] = true
	r.Stored = func(workspace string) ([]byte, bool) {
		state, err := os.ReadFile(file(workspace))
		return state, err == nil
	}
	r.Store = func(workspace string, state []byte) { WriteFile(r.T, file(workspace), string(state)) }
}

// BackendConfig returns the source's backend_config, for a test to change.
func (r *Resource) BackendConfig() Map { return r.Source["backend_config"].(Map) }

// S3Key returns the object in which the s3 backend keeps a workspace.
func S3Key(workspace string) string {
	return strings.TrimPrefix("env:/"+workspace+"/terraform.tfstate", "env:/default/")
}

// Bucket returns a value for `storage` or `migrated_from_storage`: the folder old/ of the S3 server.
func (r *Resource) Bucket() Map {
	return Map{
		"bucket": testenv.S3Bucket, "bucket_path": "old", "endpoint": r.Proxy.URL,
		"access_key_id": testenv.S3AccessKey, "secret_access_key": testenv.S3SecretKey,
	}
}

// InBucket returns the state that `storage` keeps for an environment, and whether there is one.
func (r *Resource) InBucket(name string) ([]byte, bool) {
	if state, ok := r.S3.Get("old/" + name + ".tfstate.tainted"); ok {
		return state, true
	}
	return r.S3.Get("old/" + name + ".tfstate")
}

// UseStorage replaces the backend with `storage`.
func (r *Resource) UseStorage() {
	Merge(r.Source, Map{"backend_type": nil, "backend_config": nil, "storage": r.Bucket()})
	r.Stored = r.InBucket
}

// Holds demands that the backend has a workspace.
func (r *Resource) Holds(workspace string) {
	r.T.Helper()
	if _, exists := r.Stored(workspace); !exists {
		r.T.Fatalf("the backend lacks %q", workspace)
	}
}

// Lacks demands that the backend does not have a workspace.
func (r *Resource) Lacks(workspace string) {
	r.T.Helper()
	if state, exists := r.Stored(workspace); exists {
		r.T.Fatalf("the backend has %q:\n%s", workspace, state)
	}
}

// HoldsObjects demands that the S3 server has exactly these keys, which are in order.
func (r *Resource) HoldsObjects(want ...string) {
	r.T.Helper()
	if keys := r.S3.Keys(); !slices.Equal(keys, want) {
		r.T.Fatalf("the bucket holds %q, want %q", keys, want)
	}
}
