package direct

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// awsSession is how the s3 backend reaches AWS, and as whom. It stands in for
// config.LoadDefaultConfig, which reads the process's environment and parses CA
// bundles whether or not they are needed.
type awsSession struct {
	*transport
	metadata  *transport
	region    string
	fips      aws.FIPSEndpointState
	dualStack aws.DualStackEndpointState
	// modern says that a key rules out Terraform 1.5 and older, whose s3 backend
	// is built on another SDK and ignores the newer variables.
	modern      bool
	credentials aws.CredentialsProvider

	allowedAccounts, forbiddenAccounts []string
	accounts                           *sts.Client // nil unless there is a list to check
	accountChecked                     atomic.Bool
}

func newAWSSession(s *settings) *awsSession {
	s.refuseEnv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "AWS_AUTH_SCHEME_PREFERENCE", "AWS_SDK_GO_CLIENT_TLS_CERT")
	s.block("endpoints")
	a := &awsSession{
		transport: newTransport(s),
		metadata:  newTransport(s),
		region:    s.required("region", "AWS_REGION", "AWS_DEFAULT_REGION"),
		modern: s.has("endpoints", "use_path_style", "use_lockfile", "skip_requesting_account_id", "skip_s3_checksum",
			"assume_role", "assume_role_with_web_identity", "shared_config_files", "shared_credentials_files",
			"allowed_account_ids", "forbidden_account_ids", "sts_region", "retry_mode", "custom_ca_bundle", "insecure",
			"http_proxy", "https_proxy", "no_proxy", "use_fips_endpoint", "use_dualstack_endpoint",
			"ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode", "state_tags", "lock_tags"),
	}
	if s.flag("use_fips_endpoint") || strings.EqualFold(s.env["AWS_USE_FIPS_ENDPOINT"], "true") {
		a.fips = aws.FIPSEndpointStateEnabled
	}
	if s.flag("use_dualstack_endpoint") || strings.EqualFold(s.env["AWS_USE_DUALSTACK_ENDPOINT"], "true") {
		a.dualStack = aws.DualStackEndpointStateEnabled
	}
	profile := a.loadProfile(s)
	a.tls.InsecureSkipVerify = s.flag("insecure")
	if bundle := awsPath(s, cmp.Or(s.text("custom_ca_bundle", "AWS_CA_BUNDLE"), profile.CustomCABundle)); bundle != "" {
		a.roots = onlyRoots(func() ([]byte, error) { return os.ReadFile(bundle) })
	}
	a.useProxyKeys(s)
	a.metadata.proxy, a.metadata.patience = a.proxy, metadataPatience

	s.ignore("sts_region", "sts_endpoint", "endpoints.sts", "skip_credentials_validation", "skip_requesting_account_id")
	a.credentials = a.resolveCredentials(s, profile)
	a.allowedAccounts, a.forbiddenAccounts = s.set("allowed_account_ids"), s.set("forbidden_account_ids")
	if len(a.allowedAccounts)+len(a.forbiddenAccounts) > 0 {
		if s.flag("skip_credentials_validation") && s.flag("skip_requesting_account_id") {
			s.decline("a list of account ids with %s is left to the engine", keyName("skip_requesting_account_id"))
		}
		a.accounts = a.sts(s, a.credentials)
	}
	return a
}

func (a *awsSession) useProxyKeys(s *settings) {
	// These two replace the environment even when they are empty.
	if s.has("http_proxy") {
		a.proxy.HTTPProxy = s.text("http_proxy")
	}
	if s.has("https_proxy") {
		a.proxy.HTTPSProxy = s.text("https_proxy")
	} else if s.text("http_proxy") != "" && a.proxy.HTTPSProxy == "" {
		s.decline("engines differ on whether %s alone also serves HTTPS", keyName("http_proxy"))
	}
	a.proxy.NoProxy = cmp.Or(s.text("no_proxy"), a.proxy.NoProxy)
}

// endpoint returns a service's custom endpoint, or nil for Amazon's own.
func (a *awsSession) endpoint(s *settings, service, oldKey string) *string {
	key := s.either("endpoints."+service, oldKey)
	newVariable, oldVariable := "AWS_ENDPOINT_URL_"+strings.ToUpper(service), "AWS_"+strings.ToUpper(service)+"_ENDPOINT"
	address := s.text(key, newVariable, oldVariable)
	if !a.modern && !s.has(key) && s.env[newVariable] != s.env[oldVariable] {
		s.refuseEnv(newVariable)
	}
	if address == "" {
		// Early releases of 1.6 ignore this one too.
		s.refuseEnv("AWS_ENDPOINT_URL")
		return nil
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	if parsed := s.webURL(keyName(key), address); parsed.User != nil || parsed.RawQuery != "" {
		s.decline("%s is not a plain URL", keyName(key))
	}
	return &address
}

// sts returns a client that signs as caller.
func (a *awsSession) sts(s *settings, caller aws.CredentialsProvider) *sts.Client {
	return sts.New(sts.Options{
		Region:          cmp.Or(s.text("sts_region"), a.region),
		BaseEndpoint:    a.endpoint(s, "sts", "sts_endpoint"),
		EndpointOptions: sts.EndpointResolverOptions{UseFIPSEndpoint: a.fips, UseDualStackEndpoint: a.dualStack},
		Credentials:     caller,
		HTTPClient:      a.client(),
		Retryer:         aws.NopRetryer{},
	})
}

// identity returns current credentials for an account that may be used.
func (a *awsSession) identity(ctx context.Context) (aws.Credentials, error) {
	credentials, err := a.credentials.Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, noCredentials(err)
	}
	if a.accounts == nil || a.accountChecked.Load() {
		return credentials, nil
	}
	caller, err := a.accounts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return aws.Credentials{}, noCredentials(err)
	}
	account := aws.ToString(caller.Account)
	if account == "" || slices.Contains(a.forbiddenAccounts, account) || len(a.allowedAccounts) > 0 && !slices.Contains(a.allowedAccounts, account) {
		return aws.Credentials{}, reason("the account is not allowed")
	}
	a.accountChecked.Store(true)
	return credentials, nil
}

func (a *awsSession) close() {
	a.transport.close()
	a.metadata.close()
}

// awsPath resolves a file name. Only some engines expand variables in one.
func awsPath(s *settings, name string) string {
	if strings.Contains(name, "$") || strings.HasPrefix(name, "~") && !strings.HasPrefix(name, "~/") {
		s.decline("the name of an AWS configuration file needs expanding")
	}
	return s.homePath(name)
}
