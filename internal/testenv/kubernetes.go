package testenv

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
)

// KubernetesSuffix is the secret_suffix under which a Kubernetes namespace keeps state.
const KubernetesSuffix = "state"

// Kubernetes is one test's namespace on the API server that its package shares.
type Kubernetes struct {
	Namespace string
	cluster   *cluster
	t         T
}

// StartKubernetes creates a namespace. The package's TestMain must call StopShared.
func StartKubernetes(t T) *Kubernetes {
	t.Helper()
	k := &Kubernetes{Namespace: "test-" + strings.ToLower(rand.Text()), cluster: sharedCluster.get(t), t: t}
	k.send(http.MethodPost, "/api/v1/namespaces", jsonObject{"metadata": jsonObject{"name": k.Namespace}})
	return k
}

// BackendConfig returns backend_config for this namespace.
func (k *Kubernetes) BackendConfig() map[string]any {
	return map[string]any{
		"host": k.cluster.url, "cluster_ca_certificate": string(k.cluster.certificate), "token": KubernetesToken,
		"namespace": k.Namespace, "secret_suffix": KubernetesSuffix,
		// Engines insist on a kubeconfig, but go on without one that is named and does not exist.
		"config_path": "/nonexistent",
	}
}

// Put stores a workspace's state, which must fit one Secret.
func (k *Kubernetes) Put(workspace string, state []byte) {
	k.t.Helper()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(state)
	must(k.t, errors.Join(err, packer.Close()))

	if _, exists := k.Get(workspace); exists {
		k.send(http.MethodDelete, k.secrets()+secretName(workspace), jsonObject{})
	}
	k.send(http.MethodPost, k.secrets(), jsonObject{
		"metadata": jsonObject{"name": secretName(workspace), "labels": stateLabels(workspace)},
		"data":     jsonObject{"tfstate": packed.Bytes()},
	})
}

// Get returns a workspace's state, and whether it has a Secret. Of a state
// that Terraform has split, it returns as much as the first Secret holds.
func (k *Kubernetes) Get(workspace string) ([]byte, bool) {
	k.t.Helper()
	var secret struct{ Data struct{ Tfstate []byte } }
	exists := k.read(k.secrets()+secretName(workspace), &secret)
	if len(secret.Data.Tfstate) == 0 {
		return nil, exists
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(secret.Data.Tfstate))
	must(k.t, err)
	state, err := io.ReadAll(unpacker)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		must(k.t, err)
	}
	return state, true
}

// Objects returns the names of the namespace's Secrets, and then those of its Leases.
func (k *Kubernetes) Objects() (names []string) {
	k.t.Helper()
	for _, collection := range []string{k.secrets(), k.leases()} {
		var list struct {
			Items []struct{ Metadata struct{ Name string } }
		}
		k.read(collection, &list)
		for _, item := range list.Items {
			names = append(names, item.Metadata.Name)
		}
	}
	return names
}

// HoldLease locks a workspace for alice@laptop, as an engine does before it creates the Secret.
func (k *Kubernetes) HoldLease(workspace, id string) (release func()) {
	k.t.Helper()
	name := "lock-" + secretName(workspace)
	info := `{"ID": "` + id + `", "Operation": "init", "Who": "alice@laptop", "Created": "2024-05-06T07:08:09Z"}`
	k.send(http.MethodPost, k.leases(), jsonObject{
		"metadata": jsonObject{"name": name, "labels": stateLabels(workspace), "annotations": jsonObject{"app.terraform.io/lock-info": info}},
		"spec":     jsonObject{"holderIdentity": id},
	})
	return func() { k.send(http.MethodDelete, k.leases()+name, jsonObject{}) }
}

func secretName(workspace string) string { return "tfstate-" + workspace + "-" + KubernetesSuffix }

func stateLabels(workspace string) jsonObject {
	return jsonObject{
		"tfstate": "true", "tfstateSecretSuffix": KubernetesSuffix, "tfstateWorkspace": workspace,
		"app.kubernetes.io/managed-by": "terraform",
	}
}

func (k *Kubernetes) secrets() string { return "/api/v1/namespaces/" + k.Namespace + "/secrets/" }

func (k *Kubernetes) leases() string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + k.Namespace + "/leases/"
}

func (k *Kubernetes) send(method, path string, object jsonObject) {
	k.t.Helper()
	body, err := json.Marshal(object)
	must(k.t, err)
	_, err = callWith(k.cluster.client, method, k.cluster.url+path, body)
	must(k.t, err)
}

// read decodes the object at path, and reports whether there is one.
func (k *Kubernetes) read(path string, into any) bool {
	k.t.Helper()
	body, err := callWith(k.cluster.client, http.MethodGet, k.cluster.url+path, nil)
	if errors.Is(err, os.ErrNotExist) {
		return false
	}
	must(k.t, err)
	must(k.t, json.Unmarshal(body, into))
	return true
}
