package direct

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

type gcsSource struct {
	client         *http.Client
	caller         findCaller
	endpoint       *url.URL
	bucket, prefix string
	header         http.Header
}

func openGCS(s *settings) source {
	s.ignore("kms_encryption_key")
	s.refuseEnv("STORAGE_EMULATOR_HOST", "GOOGLE_BACKEND_UNIVERSE_DOMAIN", "GOOGLE_CLOUD_UNIVERSE_DOMAIN",
		"GOOGLE_API_USE_CLIENT_CERTIFICATE", "GOOGLE_API_USE_MTLS_ENDPOINT", "GOOGLE_API_USE_MTLS")
	g := &gcsSource{bucket: s.required("bucket"), prefix: strings.TrimLeft(s.text("prefix"), "/"), header: http.Header{}}
	if g.bucket != url.PathEscape(g.bucket) {
		s.decline("%s is not a bucket's name", keyName("bucket"))
	}
	endpoint := s.text("storage_custom_endpoint")
	if endpoint == "" {
		// Older engines ignore these, and so read another server.
		s.refuseEnv("GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT")
	}
	g.endpoint = s.webURL(keyName("storage_custom_endpoint"), cmp.Or(endpoint, "https://storage.googleapis.com/storage/v1/"))
	g.client = s.client(s.connection())
	g.caller = openGoogleCaller(s, g.client)

	if text := s.text("encryption_key", "GOOGLE_ENCRYPTION_KEY"); text != "" {
		key, err := base64.StdEncoding.DecodeString(string(fileOrText(s, "encryption_key", text)))
		if err != nil || len(key) != 32 {
			s.decline("%s is not 32 bytes in base64", keyName("encryption_key"))
		}
		digest := sha256.Sum256(key)
		g.header.Set("X-Goog-Encryption-Algorithm", "AES256")
		g.header.Set("X-Goog-Encryption-Key", base64.StdEncoding.EncodeToString(key))
		g.header.Set("X-Goog-Encryption-Key-Sha256", base64.StdEncoding.EncodeToString(digest[:]))
	}
	return g
}

// fileOrText returns the file that value names, or else value itself.
func fileOrText(s *settings, key, value string) []byte {
	name := s.expandHome(value)
	if !fspath.Exists(fspath.Resolve(s.dir, name)) {
		return []byte(value)
	}
	text, err := os.ReadFile(s.path(name))
	if err != nil {
		s.decline("the file in %s cannot be read", keyName(key))
	}
	return text
}

func (g *gcsSource) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	return g.download(ctx, path.Join(g.prefix, workspace+".tfstate"), "", limit)
}

func (g *gcsSource) holder(ctx context.Context, workspace string) (diagnose.Lock, error) {
	// The engines encrypt the state with encryption_key, but not the lock file.
	plain := *g
	plain.header = nil
	return lockInFile(plain.download(ctx, path.Join(g.prefix, workspace+".tflock"), "", 0))
}

// download uses the XML API, as the engines do. Unlike the JSON one, it tells a
// missing object from a missing bucket. An empty generation stands for the latest.
func (g *gcsSource) download(ctx context.Context, object, generation string, limit int64) (io.ReadCloser, error) {
	header, err := g.caller.header(ctx)
	if err != nil {
		return nil, noCredentials(err)
	}
	maps.Copy(header, g.header)
	address := g.endpoint.Scheme + "://" + g.endpoint.Host + "/" + g.bucket + "/" + url.PathEscape(object)
	if generation != "" {
		address += "?generation=" + generation
	}
	body, err := download(ctx, g.client, address, header, limit)
	var answer *refusal
	if !errors.As(err, &answer) {
		return body, err
	}
	var fault struct{ Code string }
	_ = xml.Unmarshal(answer.body, &fault)
	switch {
	case answer.status == http.StatusRequestedRangeNotSatisfiable && fault.Code == "InvalidRange" && limit > 0:
		return http.NoBody, nil
	case answer.status == http.StatusNotFound && (fault.Code == "NoSuchKey" || fault.Code == "" && g.unlisted(ctx, object)):
		return nil, ErrAbsent
	}
	return nil, codedStatus{answer.status, fault.Code}
}

// unlisted settles a bare 404: it reports whether the bucket can be listed and
// lacks the object, which would sort first among the names that it begins.
func (g *gcsSource) unlisted(ctx context.Context, object string) bool {
	page, err := g.list(ctx, url.Values{"prefix": {object}, "maxResults": {"1"}})
	if err != nil {
		return false
	}
	if len(page.Items) == 0 {
		return page.NextPageToken == ""
	}
	return page.Items[0].Name != object
}

func (g *gcsSource) versions(ctx context.Context, workspace string) ([]Version, error) {
	object := path.Join(g.prefix, workspace+".tfstate")
	query := url.Values{"prefix": {object}, "versions": {"true"}, "fields": {"kind,nextPageToken,items(name,generation,timeCreated)"}}
	var versions []Version
	for range maxListingPages {
		page, err := g.list(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Items {
			if listed.Name != object {
				continue
			}
			versions = append(versions, Version{
				written: listed.TimeCreated,
				number:  listed.Generation,
				read: func(ctx context.Context, limit int64) (io.ReadCloser, error) {
					return g.download(ctx, object, strconv.FormatInt(listed.Generation, 10), limit)
				},
			})
		}
		if page.NextPageToken == "" {
			return versions, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
	return nil, errLongHistory // The oldest come first, so a part of the listing is of no use.
}

// gcsPage is one page of a listing.
type gcsPage struct {
	Kind  string
	Items []struct {
		Name        string
		Generation  int64 `json:",string"`
		TimeCreated time.Time
	}
	NextPageToken string
}

func (g *gcsSource) list(ctx context.Context, query url.Values) (page gcsPage, err error) {
	const maxPage = 16 << 20
	header, err := g.caller.header(ctx)
	if err != nil {
		return page, noCredentials(err)
	}
	address := g.endpoint.ResolveReference(&url.URL{Path: "b/" + g.bucket + "/o", RawQuery: query.Encode()})
	body, err := download(ctx, g.client, address.String(), header, 0)
	if err != nil {
		return page, err
	}
	defer body.Close()
	if json.NewDecoder(io.LimitReader(body, maxPage)).Decode(&page) != nil || page.Kind != "storage#objects" {
		return page, reason("the answer is not a listing")
	}
	return page, nil
}
