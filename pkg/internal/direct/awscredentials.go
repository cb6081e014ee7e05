package direct

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"terraform-resource/internal/httpclient"
)

// metadataSilence is short because a metadata service is near, or not there.
const metadataSilence = time.Second

// renewEarly keeps credentials from expiring between signing and arrival.
func renewEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }

// baseCredentials returns those in backend_config, or else the SDK's default ones.
func (a *awsSession) baseCredentials(s *settings, profile awsProfile) aws.CredentialsProvider {
	s.ignore("skip_metadata_api_check", "ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode")
	hasKeys := cmp.Or(s.text("access_key"), s.text("secret_key"), s.text("token")) != ""
	switch {
	case s.block("assume_role_with_web_identity"):
		if hasKeys {
			s.decline("%s beside static keys is left to the engine", keyName("assume_role_with_web_identity"))
		}
		return a.configuredWebIdentity(s)
	case hasKeys:
		return credentials.NewStaticCredentialsProvider(s.required("access_key"), s.required("secret_key"), s.text("token"))
	}
	a.refuseDoubtfulDefaults(s, profile)
	if s.err != nil {
		return nil
	}
	return a.defaultCredentials(s, profile)
}

// refuseDoubtfulDefaults declines where some engine would find other credentials than our SDK does.
func (a *awsSession) refuseDoubtfulDefaults(s *settings, profile awsProfile) {
	if variables, _ := config.NewEnvConfig(); variables.Credentials.HasKeys() {
		if s.text("profile") != "" {
			s.decline("engines differ on whether %s beats AWS_ACCESS_KEY_ID", keyName("profile"))
		}
		return // No other source is consulted.
	}
	s.requireAbsolute("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
	if !a.newSDKOnly && s.env.Get("AWS_WEB_IDENTITY_TOKEN_FILE") != "" && profile.Credentials.HasKeys() {
		s.decline("engines differ on whether a profile's keys beat AWS_WEB_IDENTITY_TOKEN_FILE")
	}
	// The SDKs differ on which address comes first. A path without a leading slash would change the host.
	relative := s.env.Get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
	if s.env.Get("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "" || !strings.HasPrefix(relative, "/") {
		s.refuseEnv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
	}
	for p := &profile.SharedConfig; p != nil; p = p.Source {
		if cmp.Or(p.CredentialProcess, p.SSOSessionName, p.SSOStartURL, p.SSORegion, p.SSOAccountID, p.SSORoleName, p.LoginSession) != "" {
			s.decline("an AWS profile that signs in or runs a program is left to the engine")
		}
		if isRelative(p.WebIdentityTokenFile) {
			s.decline("a relative path in an AWS profile is left to the engine")
		}
	}
}

// defaultCredentials lets the SDK choose a source. It calls the option of the
// one that it chose, which gets a client with the backend's endpoints and proxies.
func (a *awsSession) defaultCredentials(s *settings, profile awsProfile) aws.CredentialsProvider {
	loaded, err := config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(s.text("profile")),
		config.WithSharedConfigFiles(profile.configFiles),
		config.WithSharedCredentialsFiles(profile.credentialFiles),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // The mode "auto" would ask the metadata service at once.
		config.WithCredentialsCacheOptions(renewEarly),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			// The SDK also calls this once without a client, to validate the options.
			if standard, ok := o.Client.(*sts.Client); ok {
				o.Client = a.sts(s, standard.Options().Credentials)
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) { o.Client = a.sts(s, nil) }),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient, o.Retryer = a.client, aws.NopRetryer{} }),
		config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) { o.Client = a.instanceMetadata(s, profile) }),
	)
	if err != nil {
		s.decline("the AWS variables and profile are not of a form that can be used directly")
	}
	return loaded.Credentials
}

func (a *awsSession) instanceMetadata(s *settings, profile awsProfile) *imds.Client {
	s.refuseEnv("AWS_METADATA_URL")
	variables, _ := config.NewEnvConfig() // LoadDefaultConfig has just accepted them.
	if s.flag("skip_metadata_api_check") || variables.EC2IMDSClientEnableState == imds.ClientDisabled {
		s.decline("no AWS credentials were found, and instance metadata is turned off")
	}
	keys := config.LoadOptions{EC2IMDSEndpoint: s.text("ec2_metadata_service_endpoint")}
	if keys.EC2IMDSEndpointMode.SetFromString(s.text("ec2_metadata_service_endpoint_mode")) != nil {
		s.decline("%s is neither IPv4 nor IPv6", keyName("ec2_metadata_service_endpoint_mode"))
	}
	return imds.NewFromConfig(aws.Config{
		ConfigSources: []any{keys, variables, profile.SharedConfig},
		HTTPClient:    s.client(httpclient.Config{Proxy: a.proxy, Silence: metadataSilence}),
		Retryer:       func() aws.Retryer { return aws.NopRetryer{} },
	})
}
