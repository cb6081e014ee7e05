package storage

import (
	"cmp"
	"context"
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

// bucket is the objects under bucket_path.
type bucket struct {
	config.Bucket
	// key is the pipeline's name for it, for messages.
	key    string
	client *s3.Client
}

// object is a stored file. The zero value is one that does not exist.
type object struct {
	name, etag string
	modified   time.Time
}

func (o object) exists() bool { return o.name != "" }

func newBucket(key string, b config.Bucket, env environ.Environ) *bucket {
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
	return &bucket{Bucket: b, key: key, client: s3.New(options)}
}

func (b *bucket) path(name string) string {
	return strings.TrimPrefix(path.Join("/", b.Path, name), "/")
}

func (b *bucket) url(name string) string { return "s3://" + b.Bucket.Bucket + "/" + b.path(name) }

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func (b *bucket) problem(verb, name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("could not %s %s", verb, b.url(name)),
		Details: []string{err.Error()},
		Advice:  fmt.Sprintf("Check that the service is up, and the bucket, endpoint and credentials in `%s`.", b.key),
		Err:     err,
	}
}

// download copies an object to file. Only "no such key" counts as absent.
func (b *bucket) download(ctx context.Context, name, file string) (object, error) {
	reply, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket.Bucket, Key: aws.String(b.path(name))})
	if code(err) == "NoSuchKey" {
		return object{}, nil
	} else if err != nil {
		return object{}, b.problem("read", name, err)
	}
	defer reply.Body.Close()
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return object{}, err
	}
	_, err = io.Copy(out, reply.Body)
	return object{name, aws.ToString(reply.ETag), aws.ToTime(reply.LastModified)}, b.problem("read", name, errors.Join(err, out.Close()))
}

func (b *bucket) stat(ctx context.Context, name string) (object, error) {
	reply, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.Bucket.Bucket, Key: aws.String(b.path(name))})
	if code(err) == "NotFound" {
		return object{}, nil
	} else if err != nil {
		return object{}, b.problem("read", name, err)
	}
	return object{name, aws.ToString(reply.ETag), aws.ToTime(reply.LastModified)}, nil
}

func (b *bucket) upload(ctx context.Context, name, file string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	return b.write(ctx, name, in)
}

func (b *bucket) write(ctx context.Context, name string, content io.ReadSeeker) error {
	request := &s3.PutObjectInput{
		Bucket: &b.Bucket.Bucket, Key: aws.String(b.path(name)), Body: content,
		ServerSideEncryption: types.ServerSideEncryption(b.ServerSideEncryption),
	}
	if b.KMSKeyID != "" {
		request.ServerSideEncryption, request.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &b.KMSKeyID
	}
	_, err := b.client.PutObject(ctx, request)
	return b.problem("write", name, err)
}

func (b *bucket) delete(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Bucket.Bucket, Key: aws.String(b.path(name))})
	if code(err) == "NoSuchKey" {
		return nil
	}
	return b.problem("delete", name, err)
}

// list returns the objects directly under bucket_path, from every page.
func (b *bucket) list(ctx context.Context) ([]object, error) {
	// A server can offer another page for ever, so the pages count as one transfer.
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	prefix := strings.TrimPrefix(b.path("")+"/", "/")
	var all []object
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.Bucket.Bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.problem("list", "", err)
		}
		for _, item := range page.Contents {
			if name := strings.TrimPrefix(aws.ToString(item.Key), prefix); !strings.Contains(name, "/") {
				all = append(all, object{name, aws.ToString(item.ETag), aws.ToTime(item.LastModified)})
			}
		}
	}
	return all, nil
}
