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

// S3 is an in-process S3 server with one bucket.
type S3 struct {
	URL string
	// Handler serves the same bucket, for a proxy to wrap.
	Handler http.Handler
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
	return &S3{URL: server.URL, Handler: handler, store: store, t: t}
}

// S3BackendConfig returns backend_config for the server at url, in the key
// names that the engine knows. It locks where the engine can without DynamoDB.
func S3BackendConfig(url string, engine Engine) map[string]any {
	config := map[string]any{
		"bucket": S3Bucket, "key": "terraform.tfstate", "region": "us-east-1",
		"access_key": S3AccessKey, "secret_key": S3SecretKey,
		"skip_credentials_validation": true, "skip_metadata_api_check": true,
	}
	if engine == Terraform || engine == OpenTofu {
		config["endpoints"] = map[string]string{"s3": url}
		config["use_path_style"], config["use_lockfile"], config["skip_requesting_account_id"] = true, true, true
	} else {
		config["endpoint"], config["force_path_style"] = url, true
	}
	return config
}

// Put stores an object.
func (s *S3) Put(key string, body []byte) {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodPut, "/"+S3Bucket+"/object", bytes.NewReader(body))
	request.URL.Path = "/" + S3Bucket + "/" + key
	request.Header.Set("Content-Length", strconv.Itoa(len(body)))
	reply := httptest.NewRecorder()
	if s.Handler.ServeHTTP(reply, request); reply.Code != http.StatusOK {
		s.t.Fatalf("storing %s: %s", key, reply.Body)
	}
}

// Get returns an object, and whether it exists.
func (s *S3) Get(key string) ([]byte, bool) {
	s.t.Helper()
	object, err := s.store.GetObject(S3Bucket, key, nil)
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
	if _, err := s.store.DeleteObject(S3Bucket, key); err != nil {
		s.t.Fatalf("%v", err)
	}
}

// Keys lists the bucket in order.
func (s *S3) Keys() []string {
	s.t.Helper()
	list, err := s.store.ListBucket(S3Bucket, nil, gofakes3.ListBucketPage{})
	must(s.t, err)
	var keys []string
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}
