package direct

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
)

// azureCloud is where the services of one `environment` are.
type azureCloud struct {
	sdk                       cloud.Configuration
	storageSuffix, management string
}

var azureClouds = map[string]azureCloud{
	"public":       {cloud.AzurePublic, "core.windows.net", "https://management.azure.com"},
	"usgovernment": {cloud.AzureGovernment, "core.usgovcloudapi.net", "https://management.usgovcloudapi.net"},
	"china":        {cloud.AzureChina, "core.chinacloudapi.cn", "https://management.chinacloudapi.cn"},
}

// azureAccount is a storage account and the way to reach it.
type azureAccount struct {
	name, containerURL string
	cloud              azureCloud
	options            azcore.ClientOptions
}

type azureSource struct {
	connect connectAzure
	key     string
}

// azureName matches the names of accounts and containers, which become parts of a URL.
var azureName = lazy.Regexp(`^[a-z0-9][a-z0-9-]*$`)

func openAzure(s *settings) source {
	s.ignore("snapshot", "timeout_seconds")
	s.refuseEnv("ARM_METADATA_HOST", "ARM_METADATA_HOSTNAME", "ARM_ENDPOINT")
	if s.flag("lookup_blob_endpoint", "ARM_USE_DNS_ZONE_ENDPOINT") {
		s.decline("%s is left to the engine", keyName("lookup_blob_endpoint"))
	}
	name, containerName := s.required("storage_account_name"), s.required("container_name")
	if !azureName().MatchString(name) || !azureName().MatchString(containerName) {
		s.decline("%s or %s is not a valid name", keyName("storage_account_name"), keyName("container_name"))
	}
	key := s.required("key")
	// The engines use three different clients, which may not agree on what these mean in a URL.
	if !fs.ValidPath(key) || strings.HasSuffix(key, ".") || strings.ContainsAny(key, `%?#\`) {
		s.decline("%s is not a plain path", keyName("key"))
	}
	inCloud, known := azureClouds[cmp.Or(s.text("environment", "ARM_ENVIRONMENT"), "public")]
	if !known {
		s.decline("this %s is left to the engine", keyName("environment"))
	}
	account := azureAccount{
		name:         name,
		containerURL: fmt.Sprintf("https://%s.blob.%s/%s", name, inCloud.storageSuffix, containerName),
		cloud:        inCloud,
		options: azcore.ClientOptions{
			Cloud:     inCloud.sdk,
			Transport: s.client(s.connection()),
			Retry:     policy.RetryOptions{MaxRetries: -1}, // The engine gets the second try.
		},
	}
	return azureSource{connect: account.connector(s).once(), key: key}
}

func (a azureSource) blobName(workspace string) string {
	if workspace == defaultWorkspace {
		return a.key
	}
	return a.key + "env:" + workspace
}

func (a azureSource) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	states, err := a.connect(ctx)
	if err != nil {
		return nil, noCredentials(err)
	}
	return downloadBlob(ctx, states.NewBlobClient(a.blobName(workspace)), limit)
}

func downloadBlob(ctx context.Context, state *blob.Client, limit int64) (io.ReadCloser, error) {
	response, err := state.DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Count: limit}})
	switch {
	case bloberror.HasCode(err, bloberror.BlobNotFound):
		return nil, ErrAbsent
	case bloberror.HasCode(err, bloberror.InvalidRange) && limit > 0: // Only an empty blob lacks byte 0.
		return http.NoBody, nil
	case err != nil:
		return nil, err
	}
	return response.Body, nil
}

// holder reads the description that the engines keep in a leased blob's metadata. It outlives a lease that was broken by hand.
func (a azureSource) holder(ctx context.Context, workspace string) (diagnose.Lock, error) {
	states, err := a.connect(ctx)
	if err != nil {
		return diagnose.Lock{}, noCredentials(err)
	}
	properties, err := states.NewBlobClient(a.blobName(workspace)).GetProperties(ctx, nil)
	if err != nil {
		return diagnose.Lock{}, err
	}
	info := properties.Metadata["Terraformlockid"] // The SDK spells the name as that of a header.
	if info == nil || valueOf(properties.LeaseStatus) != lease.StatusTypeLocked {
		return diagnose.Lock{}, ErrAbsent
	}
	return decodeLock(base64.NewDecoder(base64.StdEncoding, strings.NewReader(*info)))
}

// versions lists both those of blob versioning and the snapshots that `snapshot: true` makes.
func (a azureSource) versions(ctx context.Context, workspace string) ([]Version, error) {
	states, err := a.connect(ctx)
	if err != nil {
		return nil, noCredentials(err)
	}
	name := a.blobName(workspace)
	pages := states.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
		Prefix: &name, Include: container.ListBlobsInclude{Versions: true, Snapshots: true},
	})
	var versions []Version
	for range maxListingPages {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, listed := range valueOf(page.Segment).BlobItems {
			// The listing is by name, so this is another workspace, and ours are all listed.
			if valueOf(listed.Name) != name {
				return versions, nil
			}
			version, err := azureVersion(states.NewBlobClient(name), listed)
			if err != nil {
				return nil, err
			}
			versions = append(versions, version)
		}
		if !pages.More() {
			return versions, nil
		}
	}
	return nil, errLongHistory // The oldest come first, so a part of the listing is of no use.
}

func azureVersion(state *blob.Client, listed *container.BlobItem) (_ Version, err error) {
	snapshot, id := valueOf(listed.Snapshot), valueOf(listed.VersionID)
	if snapshot != "" {
		state, err = state.WithSnapshot(snapshot)
	} else if id != "" {
		state, err = state.WithVersionID(id)
	}
	properties := valueOf(listed.Properties)
	// Both ids are times, and finer than the listing's own.
	made, _ := time.Parse(time.RFC3339, cmp.Or(snapshot, id))
	return Version{
		written: valueOf(properties.LastModified),
		number:  made.UnixMicro(),
		digest:  string(properties.ContentMD5),
		read:    func(ctx context.Context, limit int64) (io.ReadCloser, error) { return downloadBlob(ctx, state, limit) },
	}, err
}

// valueOf takes a field that the answer lacks for an empty one.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
