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
	"strings"

	"terraform-resource/pkg/internal/environ"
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
	if _, err := os.Stat(environ.Resolve(s.dir, name)); err != nil {
		return []byte(value)
	}
	text, err := os.ReadFile(s.path(name))
	if err != nil {
		s.decline("the file in %s cannot be read", keyName(key))
	}
	return text
}

// read uses the XML API, as the engines do. Unlike the JSON one, it tells a
// missing object from a missing bucket.
func (g *gcsSource) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	header, err := g.caller.header(ctx)
	if err != nil {
		return nil, noCredentials(err)
	}
	maps.Copy(header, g.header)
	object := path.Join(g.prefix, workspace+".tfstate")
	address := g.endpoint.Scheme + "://" + g.endpoint.Host + "/" + g.bucket + "/" + url.PathEscape(object)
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
	case answer.status == http.StatusNotFound && (fault.Code == "NoSuchKey" || fault.Code == "" && g.unlisted(ctx, header, object)):
		return nil, ErrAbsent
	}
	return nil, reason(answer.Error() + errorCode(fault.Code))
}

// unlisted settles a bare 404: it reports whether the bucket can be listed and
// lacks the object, which would sort first among the names that it begins.
func (g *gcsSource) unlisted(ctx context.Context, header http.Header, object string) bool {
	query := url.Values{"prefix": {object}, "maxResults": {"1"}}
	address := g.endpoint.ResolveReference(&url.URL{Path: "b/" + g.bucket + "/o", RawQuery: query.Encode()})
	body, err := download(ctx, g.client, address.String(), header, 0)
	if err != nil {
		return false
	}
	defer body.Close()
	var list struct {
		Kind          string
		Items         []struct{ Name string }
		NextPageToken string
	}
	if json.NewDecoder(io.LimitReader(body, maxReply)).Decode(&list) != nil || list.Kind != "storage#objects" {
		return false
	}
	if len(list.Items) == 0 {
		return list.NextPageToken == ""
	}
	return list.Items[0].Name != object
}
