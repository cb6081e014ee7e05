package direct

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/net/http/httpproxy"
)

// awsSession is how the s3 backend reaches AWS, and as whom.
type awsSession struct {
	client    *http.Client
	proxy     httpproxy.Config
	region    string
	fips      aws.FIPSEndpointState
	dualStack aws.DualStackEndpointState
	// newSDKOnly says that a key rules out Terraform 1.5 and older. Their s3
	// backend is built on an older SDK, which ignores the newer variables.
	newSDKOnly  bool
	credentials aws.CredentialsProvider
}

func newAWSSession(s *settings) *awsSession {
	s.refuseEnv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "AWS_AUTH_SCHEME_PREFERENCE", "AWS_SDK_GO_CLIENT_TLS_CERT")
	s.ignore("sts_region", "sts_endpoint", "endpoints.sts", "skip_credentials_validation", "skip_requesting_account_id")
	s.block("endpoints")
	a := &awsSession{
		region: s.required("region", "AWS_REGION", "AWS_DEFAULT_REGION"),
		newSDKOnly: s.has("endpoints", "use_path_style", "use_lockfile", "skip_requesting_account_id", "skip_s3_checksum",
			"assume_role", "assume_role_with_web_identity", "shared_config_files", "shared_credentials_files",
			"allowed_account_ids", "forbidden_account_ids", "sts_region", "retry_mode", "custom_ca_bundle", "insecure",
			"http_proxy", "https_proxy", "no_proxy", "use_fips_endpoint", "use_dualstack_endpoint",
			"ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode", "state_tags", "lock_tags"),
	}
	if s.flag("use_fips_endpoint") || strings.EqualFold(s.env.Get("AWS_USE_FIPS_ENDPOINT"), "true") {
		a.fips = aws.FIPSEndpointStateEnabled
	}
	if s.flag("use_dualstack_endpoint") || strings.EqualFold(s.env.Get("AWS_USE_DUALSTACK_ENDPOINT"), "true") {
		a.dualStack = aws.DualStackEndpointStateEnabled
	}
	profile := a.loadProfile(s)

	connection := s.connection()
	a.proxy = awsProxies(s, connection.Proxy)
	connection.Proxy = a.proxy
	connection.SkipVerification = s.flag("insecure")
	if file := cmp.Or(s.text("custom_ca_bundle", "AWS_CA_BUNDLE"), profile.CustomCABundle); file != "" {
		bundle, err := os.ReadFile(awsPath(s, file))
		if err != nil {
			s.decline("the CA bundle cannot be read")
		}
		connection.OnlyRoots = bundle
	}
	a.client = s.client(connection)
	a.credentials = a.inAllowedAccount(s, a.withConfiguredRole(s, a.baseCredentials(s, profile)))
	return a
}

// awsProxies lays the backend's keys over the proxies of the environment.
func awsProxies(s *settings, proxy httpproxy.Config) httpproxy.Config {
	// These two replace the environment even when they are empty.
	if s.has("http_proxy") {
		proxy.HTTPProxy = s.text("http_proxy")
	}
	if s.has("https_proxy") {
		proxy.HTTPSProxy = s.text("https_proxy")
	} else if s.text("http_proxy") != "" && proxy.HTTPSProxy == "" {
		s.decline("engines differ on whether %s alone also serves HTTPS", keyName("http_proxy"))
	}
	proxy.NoProxy = cmp.Or(s.text("no_proxy"), proxy.NoProxy)
	return proxy
}

// endpoint returns a service's custom endpoint, or nil for Amazon's own.
func (a *awsSession) endpoint(s *settings, service, oldKey string) *string {
	key := s.either("endpoints."+service, oldKey)
	newVariable, oldVariable := "AWS_ENDPOINT_URL_"+strings.ToUpper(service), "AWS_"+strings.ToUpper(service)+"_ENDPOINT"
	address := s.text(key, newVariable, oldVariable)
	if !a.newSDKOnly && !s.has(key) && s.env.Get(newVariable) != s.env.Get(oldVariable) {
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
		HTTPClient:      a.client,
		Retryer:         aws.NopRetryer{},
	})
}

// inAllowedAccount yields credentials only if the backend's lists of accounts admit them.
func (a *awsSession) inAllowedAccount(s *settings, credentials aws.CredentialsProvider) aws.CredentialsProvider {
	allowed, forbidden := s.set("allowed_account_ids"), s.set("forbidden_account_ids")
	if len(allowed)+len(forbidden) == 0 {
		return credentials
	}
	if s.flag("skip_credentials_validation") && s.flag("skip_requesting_account_id") {
		s.decline("a list of account ids with %s is left to the engine", keyName("skip_requesting_account_id"))
	}
	client := a.sts(s, credentials)
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		caller, err := client.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return aws.Credentials{}, err
		}
		account := aws.ToString(caller.Account)
		if account == "" || slices.Contains(forbidden, account) || len(allowed) > 0 && !slices.Contains(allowed, account) {
			return aws.Credentials{}, reason("the account is not allowed")
		}
		return credentials.Retrieve(ctx)
	}))
}

// awsPath resolves a file name. Only some engines expand variables in one.
func awsPath(s *settings, name string) string {
	if strings.Contains(name, "$") || strings.HasPrefix(name, "~") && !strings.HasPrefix(name, "~/") {
		s.decline("the name of an AWS configuration file needs expanding")
	}
	return s.path(s.expandHome(name))
}
