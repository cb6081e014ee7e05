package backends

import (
	"fmt"
	"net/http"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// The test servers do not page their listings of versions, and Azurite has snapshots but no
// versions. So here the versions are made up: two pages in each service's format, of one version each.
func TestListingsOfVersionsArePaged(t *testing.T) {
	type service struct {
		// marker asks for the second page, and version for one version.
		marker, version string
		// pages list the version 1 and the version 2, in either order.
		first, second string
	}
	s3Page := `<ListVersionsResult>%s<Version><Key>env:/staging/terraform.tfstate</Key><VersionId>%d</VersionId></Version></ListVersionsResult>`
	gcsPage := `{"kind": "storage#objects", %s "items": [{"name": "terraform/state/staging.tfstate", "generation": "%d"}]}`
	azurePage := `<EnumerationResults>%s<Blobs><Blob><Name>terraform.tfstateenv:staging</Name><VersionId>%d</VersionId></Blob></Blobs></EnumerationResults>`
	s3More := `<IsTruncated>true</IsTruncated><NextKeyMarker>env:/staging/terraform.tfstate</NextKeyMarker><NextVersionIdMarker>next</NextVersionIdMarker>`
	services := map[string]service{
		"s3":      {"version-id-marker", "versionId", fmt.Sprintf(s3Page, s3More, 2), fmt.Sprintf(s3Page, "", 1)},
		"gcs":     {"pageToken", "generation", fmt.Sprintf(gcsPage, `"nextPageToken": "next",`, 1), fmt.Sprintf(gcsPage, "", 2)},
		"azurerm": {"marker", "versionid", fmt.Sprintf(azurePage, "<NextMarker>next</NextMarker>", 1), fmt.Sprintf(azurePage, "", 2)},
	}
	harness.Each(t, map[string]string{"s3": "s3", "gcs": "gcs", "azurerm": "azurerm"}, func(t *testing.T, backend string) {
		p, c := harness.New(t, testenv.Terraform), services[backend]
		if backend == "gcs" {
			p.Source["backend_type"], p.Source["backend_config"] = backend, (&testenv.GCS{URL: p.Proxy.URL}).BackendConfig()
		} else {
			p.UseBackend(backend)
		}
		p.Proxy.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			switch {
			case r.FormValue(c.marker) == "next":
				fmt.Fprint(w, c.second)
			case r.FormValue("prefix") != "":
				fmt.Fprint(w, c.first)
			case r.FormValue(c.version) != "":
				state, _ := atSerial(r.FormValue(c.version))
				_, _ = w.Write(state)
			default:
				_, _ = w.Write(plainState)
			}
		})
		for _, serial := range []string{"1", "2"} {
			_, version := atSerial(serial)
			p.MustGet(version).Wrote("outputs/greeting", "at "+serial)
		}
	})
}
