package direct

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-resource/pkg/internal/diagnose"
)

type s3Source struct {
	options     s3.Options
	object      s3.GetObjectInput // all but the key and range
	key, prefix string
	lockFile    bool
	// table is nil without dynamodb_table.
	table *lockTable
}

func openS3(s *settings) source {
	s.ignore("acl", "kms_key_id", "state_tags", "lock_tags", "skip_s3_checksum", "skip_region_validation",
		"max_retries", "retry_mode", "dynamodb_endpoint", "iam_endpoint", "endpoints.dynamodb", "endpoints.iam", "endpoints.sso")
	session := newAWSSession(s)
	b := &s3Source{key: s.required("key"), prefix: "env:"}
	if s.has("workspace_key_prefix") {
		b.prefix = s.text("workspace_key_prefix")
	}
	// The older SDK tidies "//" and "./" out of a URL; the newer does not.
	if !fs.ValidPath(b.key) || b.key == "." {
		s.decline("%s is not a plain path", keyName("key"))
	}
	if b.prefix != "" && (!fs.ValidPath(b.prefix) || b.prefix == ".") {
		s.decline("%s is not a plain path", keyName("workspace_key_prefix"))
	}
	bucket := s.required("bucket")
	if strings.ContainsAny(bucket, ":/") || strings.HasSuffix(bucket, "--x-s3") {
		s.decline("%s is not an ordinary bucket", keyName("bucket"))
	}
	b.object.Bucket = &bucket
	b.useCustomerKey(s)

	b.options = s3.Options{
		Region:                     session.region,
		Credentials:                session.credentials,
		BaseEndpoint:               session.endpoint(s, "s3", "endpoint"),
		UsePathStyle:               s.flag(s.either("use_path_style", "force_path_style")),
		EndpointOptions:            s3.EndpointResolverOptions{UseFIPSEndpoint: session.fips, UseDualStackEndpoint: session.dualStack},
		HTTPClient:                 session.client,
		Retryer:                    aws.NopRetryer{},
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}
	b.lockFile, b.table = s.flag("use_lockfile"), openLockTable(s, session)
	// The engines compare the latest state with a digest in the table to catch a stale
	// read. Amazon's S3 has none; another server might.
	if b.table != nil && b.options.BaseEndpoint != nil && !s.besideEngine {
		s.decline("%s with a custom endpoint is left to the engine", keyName("dynamodb_table"))
	}
	return b
}

func (b *s3Source) useCustomerKey(s *settings) {
	encrypt, text := s.flag("encrypt"), s.text("sse_customer_key", "AWS_SSE_CUSTOMER_KEY")
	if text == "" {
		return
	}
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != 32 {
		s.decline("%s is not 32 bytes in base64", keyName("sse_customer_key"))
	}
	// Without encrypt, the engines leave the key unused.
	if encrypt {
		digest := md5.Sum(key)
		b.object.SSECustomerAlgorithm = aws.String("AES256")
		b.object.SSECustomerKey = aws.String(base64.StdEncoding.EncodeToString(key))
		b.object.SSECustomerKeyMD5 = aws.String(base64.StdEncoding.EncodeToString(digest[:]))
	}
}

func (b *s3Source) objectKey(workspace string) string {
	if workspace == defaultWorkspace {
		return b.key
	}
	return path.Join(b.prefix, workspace, b.key)
}

func (b *s3Source) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	return b.download(ctx, b.objectKey(workspace), nil, limit)
}

// client fetches the credentials first. The SDK would do so too, but its error would not tell STS's refusal from the bucket's.
func (b *s3Source) client(ctx context.Context) (*s3.Client, error) {
	if _, err := b.options.Credentials.Retrieve(ctx); err != nil {
		return nil, noCredentials(err)
	}
	return s3.New(b.options), nil
}

// download opens an object. A nil version stands for the latest.
func (b *s3Source) download(ctx context.Context, key string, version *string, limit int64) (io.ReadCloser, error) {
	client, err := b.client(ctx)
	if err != nil {
		return nil, err
	}
	object := b.object
	object.Key, object.VersionId = &key, version
	if limit > 0 {
		object.Range = aws.String(byteRange(limit))
	}
	output, err := client.GetObject(ctx, &object)
	if err == nil {
		return output.Body, nil
	}
	var answer interface{ ErrorCode() string }
	if errors.As(err, &answer) {
		switch code := answer.ErrorCode(); {
		case code == "NoSuchKey":
			return nil, ErrAbsent
		case code == "InvalidRange" && limit > 0: // Only an empty object lacks byte 0.
			return http.NoBody, nil
		}
	}
	return nil, err
}

// holder looks wherever the settings make the engines lock: in a file beside the state, in DynamoDB, or in both.
func (b *s3Source) holder(ctx context.Context, workspace string) (diagnose.Lock, error) {
	key := b.objectKey(workspace)
	switch {
	case b.lockFile:
		lock, err := lockInFile(b.download(ctx, key+".tflock", nil, 0))
		if err == nil || b.table == nil {
			return lock, err
		}
	case b.table == nil:
		return diagnose.Lock{}, ErrNoLocks
	}
	return b.table.holder(ctx, *b.object.Bucket+"/"+key)
}

// versions relies on S3's order: by key and then newest first, so the state comes before its lock file.
func (b *s3Source) versions(ctx context.Context, workspace string) ([]Version, error) {
	client, err := b.client(ctx)
	if err != nil {
		return nil, err
	}
	key := b.objectKey(workspace)
	pages := s3.NewListObjectVersionsPaginator(client, &s3.ListObjectVersionsInput{Bucket: b.object.Bucket, Prefix: &key})
	var versions []Version
	for range maxListingPages {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Versions {
			if aws.ToString(listed.Key) != key {
				continue
			}
			versions = append(versions, Version{
				written: aws.ToTime(listed.LastModified),
				read: func(ctx context.Context, limit int64) (io.ReadCloser, error) {
					return b.download(ctx, key, listed.VersionId, limit)
				},
			})
		}
		if !pages.HasMorePages() || aws.ToString(page.NextKeyMarker) != key {
			break
		}
	}
	return versions, nil
}
