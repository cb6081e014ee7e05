// Package bucket reads and writes the objects of `storage` and `migrated_from_storage`.
package bucket

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
)

// Bucket is the objects under bucket_path.
type Bucket struct {
	settings config.Bucket
	// key is the pipeline's name for it, for messages.
	key    string
	client *s3.Client
}

// Object is a stored file. The zero value is one that does not exist.
type Object struct {
	Name, ETag string
	Modified   time.Time
}

// Exists reports whether the object was there.
func (o Object) Exists() bool { return o.Name != "" }

// New touches nothing. key is the pipeline's name for the bucket.
func New(key string, b config.Bucket, env environ.Environ) *Bucket {
	options := s3.Options{
		Region:       cmp.Or(b.Region, "us-east-1"),
		Credentials:  credentials.NewStaticCredentialsProvider(b.AccessKeyID, b.SecretAccessKey, ""),
		UsePathStyle: true,
		// Many S3-compatible services refuse the newer checksums.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
		HTTPClient:                 httpClient(connection(b.Endpoint, env)),
	}
	if b.Endpoint != "" {
		if !strings.Contains(b.Endpoint, "://") {
			b.Endpoint = "https://" + b.Endpoint
		}
		options.BaseEndpoint = &b.Endpoint
	}
	return &Bucket{settings: b, key: key, client: s3.New(options)}
}

func (b *Bucket) path(name string) string {
	return strings.TrimPrefix(path.Join("/", b.settings.Path, name), "/")
}

// URL names an object for people.
func (b *Bucket) URL(name string) string { return "s3://" + b.settings.Bucket + "/" + b.path(name) }

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// IsMissing reports whether an error says that the bucket itself does not exist.
func IsMissing(err error) bool { return code(err) == "NoSuchBucket" }

// Settings returns the bucket's keys, with the endpoint as a URL.
func (b *Bucket) Settings() config.Bucket { return b.settings }

// Folder returns bucket_path as it starts the objects' keys.
func (b *Bucket) Folder() string { return b.path("") }

// Problem explains the failure to do something to an object. It is nil for nil.
func (b *Bucket) Problem(verb, name string, err error) error {
	if _, explained := errors.AsType[*diagnose.Problem](err); explained || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("could not %s %s", verb, b.URL(name)),
		Details: []string{err.Error()},
		Advice:  fmt.Sprintf("Check that the service is up, and the bucket, endpoint and credentials in `%s`.", b.key),
		Err:     err,
	}
}

// Download copies an object to file. Only "no such key" counts as absent.
func (b *Bucket) Download(ctx context.Context, name, file string) (Object, error) {
	reply, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.settings.Bucket, Key: aws.String(b.path(name))})
	if code(err) == "NoSuchKey" {
		return Object{}, nil
	} else if err != nil {
		return Object{}, b.Problem("read", name, err)
	}
	defer reply.Body.Close()
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return Object{}, err
	}
	_, err = io.Copy(out, reply.Body)
	return Object{name, aws.ToString(reply.ETag), aws.ToTime(reply.LastModified)}, b.Problem("read", name, errors.Join(err, out.Close()))
}

// Checksum reads an object without touching the disk, which may be full.
func (b *Bucket) Checksum(ctx context.Context, name string) ([sha256.Size]byte, error) {
	reply, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.settings.Bucket, Key: aws.String(b.path(name))})
	if err != nil {
		return [sha256.Size]byte{}, b.Problem("read", name, err)
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	return sha256.Sum256(content), b.Problem("read", name, err)
}

// Stat describes an object without reading it.
func (b *Bucket) Stat(ctx context.Context, name string) (Object, error) {
	reply, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.settings.Bucket, Key: aws.String(b.path(name))})
	if code(err) == "NotFound" {
		return Object{}, nil
	} else if err != nil {
		return Object{}, b.Problem("read", name, err)
	}
	return Object{name, aws.ToString(reply.ETag), aws.ToTime(reply.LastModified)}, nil
}

// Upload stores a file.
func (b *Bucket) Upload(ctx context.Context, name, file string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	return b.Write(ctx, name, in)
}

// Write stores content.
func (b *Bucket) Write(ctx context.Context, name string, content io.ReadSeeker) error {
	request := &s3.PutObjectInput{
		Bucket: &b.settings.Bucket, Key: aws.String(b.path(name)), Body: content,
		ServerSideEncryption: types.ServerSideEncryption(b.settings.ServerSideEncryption),
	}
	if b.settings.KMSKeyID != "" {
		request.ServerSideEncryption, request.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &b.settings.KMSKeyID
	}
	_, err := b.client.PutObject(ctx, request)
	return b.Problem("write", name, err)
}

// Delete removes an object, if there is one.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.settings.Bucket, Key: aws.String(b.path(name))})
	if code(err) == "NoSuchKey" {
		return nil
	}
	return b.Problem("delete", name, err)
}

// List returns the objects directly under bucket_path, from every page.
func (b *Bucket) List(ctx context.Context) ([]Object, error) {
	// A server can offer another page for ever, so the pages count as one transfer.
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	prefix := strings.TrimPrefix(b.path("")+"/", "/")
	var all []Object
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.settings.Bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.Problem("list", "", err)
		}
		for _, item := range page.Contents {
			if name := strings.TrimPrefix(aws.ToString(item.Key), prefix); !strings.Contains(name, "/") {
				all = append(all, Object{name, aws.ToString(item.ETag), aws.ToTime(item.LastModified)})
			}
		}
	}
	return all, nil
}
