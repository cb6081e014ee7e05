package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/oauth2"
)

// KubernetesToken is the one token that the API server accepts.
const KubernetesToken = "canary-kubernetes-token"

// cluster is a Kubernetes API server on etcd. It has no nodes and no controllers.
type cluster struct {
	url string
	// certificate is the server's own, and that of the authority which it made up to sign it.
	certificate []byte
	client      *http.Client
}

var sharedCluster = sharedServer[cluster]{start: startCluster}

func startCluster(t T) *cluster {
	t.Helper()
	program, etcd, dir := Tool(t, "bin", "kube-apiserver"), startEtcd(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "tokens.csv"), []byte(KubernetesToken+",terraform,1\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "accounts.key"), serviceAccountKey(t), 0o600))

	var c *cluster
	serverProcess{
		ports: 1,
		stop:  syscall.SIGKILL,
		command: func(ports []string) *exec.Cmd {
			cmd := exec.Command(program, "--etcd-servers", etcd, "--cert-dir", dir, "--token-auth-file", "tokens.csv",
				"--bind-address", "127.0.0.1", "--secure-port", ports[0],
				// The server may advertise a loopback address only if it does not publish it as an endpoint.
				"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
				"--service-cluster-ip-range", "10.0.0.0/24", "--service-account-issuer", "https://127.0.0.1",
				"--service-account-key-file", "accounts.key", "--service-account-signing-key-file", "accounts.key",
				// Neither changes an answer, and both cost time.
				"--watch-cache=false", "--enable-priority-and-fairness=false")
			cmd.Dir, cmd.Env = dir, []string{"GOGC=400"}
			return cmd
		},
		ready: func(ports []string) error {
			certificate, err := os.ReadFile(filepath.Join(dir, "apiserver.crt"))
			if err != nil {
				return err
			}
			c = &cluster{url: "https://127.0.0.1:" + ports[0], certificate: certificate, client: clusterClient(certificate)}
			_, err = callWith(c.client, http.MethodGet, c.url+"/api/v1/namespaces/default", nil)
			return err
		},
	}.start(t)
	return c
}

// startEtcd returns the address for clients.
func startEtcd(t T) string {
	t.Helper()
	program := Tool(t, "bin", "etcd")
	ports := serverProcess{
		ports: 2,
		stop:  syscall.SIGKILL,
		command: func(ports []string) *exec.Cmd {
			clients, peers := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
			cmd := exec.Command(program, "--data-dir", t.TempDir(), "--unsafe-no-fsync",
				"--listen-client-urls", clients, "--advertise-client-urls", clients,
				"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
			cmd.Env = []string{}
			return cmd
		},
		ready: func(ports []string) error {
			_, err := callServer(http.MethodGet, "http://127.0.0.1:"+ports[0]+"/health", nil)
			return err
		},
	}.start(t)
	return "http://127.0.0.1:" + ports[0]
}

// serviceAccountKey returns a key that signs nothing here, but without which the server does not start.
func serviceAccountKey(t T) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded})
}

func clusterClient(certificate []byte) *http.Client {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	return &http.Client{Transport: &oauth2.Transport{
		Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: KubernetesToken}),
		Base:   &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true},
	}}
}
