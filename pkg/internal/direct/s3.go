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
)

type s3Source struct {
	options     s3.Options
	object      s3.GetObjectInput // all but the key and range
	key, prefix string
}

func openS3(s *settings) source {
	s.ignore("acl", "kms_key_id", "use_lockfile", "state_tags", "lock_tags", "skip_s3_checksum", "skip_region_validation",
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
	// The engines compare the state with a digest in this table to catch a stale
	// read. Amazon's S3 has none; another server might.
	if s.text("dynamodb_table") != "" && b.options.BaseEndpoint != nil {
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

func (b *s3Source) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	// The SDK would fetch them too, but its error would not tell STS's refusal from the bucket's.
	if _, err := b.options.Credentials.Retrieve(ctx); err != nil {
		return nil, noCredentials(err)
	}
	object := b.object
	object.Key = &b.key
	if workspace != defaultWorkspace {
		object.Key = aws.String(path.Join(b.prefix, workspace, b.key))
	}
	if limit > 0 {
		object.Range = aws.String(byteRange(limit))
	}
	output, err := s3.New(b.options).GetObject(ctx, &object)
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
