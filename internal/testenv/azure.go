package testenv

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
)

// Where an Azure server keeps state. It checks the access key, which is in base64.
const (
	AzureAccount   = "acme"
	AzureKey       = "terraform.tfstate"
	AzureAccessKey = "canaryAzureAccessKey"

	azureBlobHost = AzureAccount + ".blob.core.windows.net"
)

// Azure is one test's container on the Azurite that its package shares.
type Azure struct {
	*azurite
	Container string
	t         T
}

// StartAzure creates a container. The package's TestMain must call StopShared.
func StartAzure(t T) *Azure {
	t.Helper()
	a := &Azure{azurite: sharedAzurite.get(t), Container: strings.ToLower(rand.Text()), t: t}
	_, err := a.blobs.CreateContainer(context.Background(), a.Container, nil)
	must(t, err)
	return a
}

// azurite is Microsoft's storage emulator, beside stand-ins for Entra ID and Resource Manager.
type azurite struct {
	// Handler answers for each of Azure's hosts, as the request's Host says.
	Handler     http.Handler
	certificate certificate
	blobs       *azblob.Client
}

var sharedAzurite = sharedServer[azurite]{start: startAzurite}

func startAzurite(t T) *azurite {
	t.Helper()
	a := &azurite{certificate: newCertificate(t, azureBlobHost, entraHost, managementHost)}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: a.certificate.roots}, DisableCompression: true}
	key, err := azblob.NewSharedKeyCredential(AzureAccount, AzureAccessKey)
	must(t, err)
	options := &azblob.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: &http.Client{Transport: transport}, Retry: policy.RetryOptions{MaxRetries: -1},
	}}

	node, script := Tool(t, "azurite", "bin", "node"), Tool(t, "azurite", "bin", "azurite-blob")
	ports := serverProcess{
		ports: 1,
		stop:  syscall.SIGKILL,
		command: func(ports []string) *exec.Cmd {
			// Azurite takes tokens only over HTTPS.
			cmd := exec.Command(node, script, "--blobHost", "127.0.0.1", "--blobPort", ports[0], "--blobKeepAliveTimeout", "3600",
				"--inMemoryPersistence", "--silent", "--disableTelemetry", "--skipApiVersionCheck",
				"--oauth", "basic", "--cert", a.certificate.file, "--key", a.certificate.keyFile)
			cmd.Dir, cmd.Env = t.TempDir(), []string{"AZURITE_ACCOUNTS=" + AzureAccount + ":" + AzureAccessKey}
			return cmd
		},
		ready: func(ports []string) error {
			a.blobs, err = azblob.NewClientWithSharedKeyCredential("https://127.0.0.1:"+ports[0]+"/"+AzureAccount, key, options)
			must(t, err)
			_, err = a.blobs.ServiceClient().GetProperties(context.Background(), nil)
			return err
		},
	}.start(t)

	hosts := identityServices()
	hosts.Handle(azureBlobHost+"/", &httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  silent,
		Director:  func(r *http.Request) { r.URL.Scheme, r.URL.Host = "https", "127.0.0.1:"+ports[0] },
	})
	a.Handler = hosts
	return a
}

// StartTunnel returns the variables with which a program's requests to Azure reach
// inside, which is Handler or stands in front of it. All other requests reach outside.
func (a *Azure) StartTunnel(inside, outside http.Handler) map[string]string {
	return map[string]string{"HTTPS_PROXY": startTunnel(a.t, a.certificate, inside, outside), "SSL_CERT_FILE": a.certificate.file}
}

// BackendConfig returns backend_config for this server.
func (a *Azure) BackendConfig() map[string]any {
	return map[string]any{"storage_account_name": AzureAccount, "container_name": a.Container, "key": AzureKey, "access_key": AzureAccessKey}
}

// SASToken returns a token that may do anything in the container.
func (a *Azure) SASToken() string {
	a.t.Helper()
	key, err := azblob.NewSharedKeyCredential(AzureAccount, AzureAccessKey)
	must(a.t, err)
	token, err := sas.BlobSignatureValues{ContainerName: a.Container, Permissions: "racwdl", ExpiryTime: time.Now().Add(time.Hour)}.SignWithSharedKey(key)
	must(a.t, err)
	return token.Encode()
}

// Put stores a workspace's state.
func (a *Azure) Put(workspace string, state []byte) {
	a.t.Helper()
	_, err := a.blobs.UploadBuffer(context.Background(), a.Container, azureBlob(workspace), state, nil)
	must(a.t, err)
}

// Get returns a workspace's state, and whether it exists.
func (a *Azure) Get(workspace string) ([]byte, bool) {
	a.t.Helper()
	response, err := a.blobs.DownloadStream(context.Background(), a.Container, azureBlob(workspace), nil)
	if bloberror.HasCode(err, bloberror.BlobNotFound) {
		return nil, false
	}
	must(a.t, err)
	defer response.Body.Close()
	state, err := io.ReadAll(response.Body)
	must(a.t, err)
	return state, true
}

// Lease locks a workspace's blob as an engine does, with a description in JSON unless that is empty.
func (a *Azure) Lease(workspace, description string) {
	a.t.Helper()
	state := a.blobs.ServiceClient().NewContainerClient(a.Container).NewBlobClient(azureBlob(workspace))
	if description != "" {
		encoded := base64.StdEncoding.EncodeToString([]byte(description))
		_, err := state.SetMetadata(context.Background(), map[string]*string{"terraformlockid": &encoded}, nil)
		must(a.t, err)
	}
	leases, err := lease.NewBlobClient(state, nil)
	must(a.t, err)
	const forever = -1
	_, err = leases.AcquireLease(context.Background(), forever, nil)
	must(a.t, err)
}

func azureBlob(workspace string) string {
	if workspace == "default" {
		return AzureKey
	}
	return AzureKey + "env:" + workspace
}
