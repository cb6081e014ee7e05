package testenv

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// What an S3 server holds and accepts.
const (
	S3Bucket    = "states"
	S3AccessKey = "AKIACANARYACCESSKEY0"
	S3SecretKey = "canary-s3-secret-key/7Qx+"
)

// S3 is an in-process S3 server, and one of its buckets.
type S3 struct {
	URL string
	// Handler serves the same buckets, for a proxy to wrap.
	Handler http.Handler
	bucket  string
	store   *s3mem.Backend
	t       T
}

// StartS3 starts a server that ends with the test.
func StartS3(t T) *S3 {
	t.Helper()
	store := s3mem.New()
	must(t, store.CreateBucket(S3Bucket))
	handler := gofakes3.New(store).Server()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &S3{URL: server.URL, Handler: handler, bucket: S3Bucket, store: store, t: t}
}

// AddBucket creates another bucket on the same server.
func (s *S3) AddBucket(name string) *S3 {
	s.t.Helper()
	must(s.t, s.store.CreateBucket(name))
	added := *s
	added.bucket = name
	return &added
}

// S3BackendConfig returns backend_config for the server at url, in the key
// names that the engine knows. It locks where the engine can without DynamoDB.
func S3BackendConfig(url string, engine Engine) map[string]any {
	config := map[string]any{
		"bucket": S3Bucket, "key": "terraform.tfstate", "region": "us-east-1",
		"access_key": S3AccessKey, "secret_key": S3SecretKey,
		"skip_credentials_validation": true, "skip_metadata_api_check": true,
	}
	switch engine {
	case Terraform110, Terraform, OpenTofu:
		config["use_lockfile"] = true
		fallthrough
	case OpenTofu19:
		config["endpoints"] = map[string]string{"s3": url}
		config["use_path_style"], config["skip_requesting_account_id"] = true, true
	default:
		config["endpoint"], config["force_path_style"] = url, true
	}
	return config
}

// KeepVersions turns on the bucket's versioning.
func (s *S3) KeepVersions() {
	must(s.t, s.store.SetVersioningConfiguration(s.bucket, gofakes3.VersioningConfiguration{Status: gofakes3.VersioningEnabled}))
}

// Put stores an object.
func (s *S3) Put(key string, body []byte) {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodPut, "/"+s.bucket+"/object", bytes.NewReader(body))
	request.URL.Path = "/" + s.bucket + "/" + key
	request.Header.Set("Content-Length", strconv.Itoa(len(body)))
	reply := httptest.NewRecorder()
	if s.Handler.ServeHTTP(reply, request); reply.Code != http.StatusOK {
		s.t.Fatalf("storing %s: %s", key, reply.Body)
	}
}

// Get returns an object, and whether it exists.
func (s *S3) Get(key string) ([]byte, bool) {
	s.t.Helper()
	object, err := s.store.GetObject(s.bucket, key, nil)
	if gofakes3.HasErrorCode(err, gofakes3.ErrNoSuchKey) {
		return nil, false
	} else if err != nil {
		s.t.Fatalf("%v", err)
	}
	defer object.Contents.Close()
	body, err := io.ReadAll(object.Contents)
	must(s.t, err)
	return body, true
}

// Delete removes an object.
func (s *S3) Delete(key string) {
	s.t.Helper()
	if _, err := s.store.DeleteObject(s.bucket, key); err != nil {
		s.t.Fatalf("%v", err)
	}
}

// Keys lists the bucket in order.
func (s *S3) Keys() []string {
	s.t.Helper()
	list, err := s.store.ListBucket(s.bucket, nil, gofakes3.ListBucketPage{})
	must(s.t, err)
	var keys []string
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}
