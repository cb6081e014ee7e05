package direct

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

// metadataPatience is short because a metadata service is near, or not there.
const metadataPatience = time.Second

type fixedCredentials aws.Credentials

func (f fixedCredentials) Retrieve(context.Context) (aws.Credentials, error) {
	return aws.Credentials(f), nil
}

func cached(provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// resolveCredentials follows the engines' chain, then assumes the backend's role.
func (a *awsSession) resolveCredentials(s *settings, profile config.SharedConfig) aws.CredentialsProvider {
	s.ignore("skip_metadata_api_check", "ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode")
	keys := aws.Credentials{AccessKeyID: s.text("access_key"), SecretAccessKey: s.text("secret_key"), SessionToken: s.text("token")}
	fromEnv := environmentKeys(s)
	named, tokenFile := s.text("profile") != "", s.env["AWS_WEB_IDENTITY_TOKEN_FILE"]

	var base aws.CredentialsProvider
	switch {
	case s.block("assume_role_with_web_identity"):
		if keys != (aws.Credentials{}) {
			s.decline("%s beside static keys is left to the engine", keyName("assume_role_with_web_identity"))
		}
		base = a.configuredWebIdentity(s)
	case keys != (aws.Credentials{}):
		s.required("access_key")
		s.required("secret_key")
		base = fixedCredentials(keys)
	case fromEnv.HasKeys():
		if named {
			s.decline("engines differ on whether %s beats AWS_ACCESS_KEY_ID", keyName("profile"))
		}
		base = fixedCredentials(fromEnv)
	case tokenFile != "" && !named:
		if !a.modern && profile.Credentials.HasKeys() {
			s.decline("engines differ on whether a profile's keys beat AWS_WEB_IDENTITY_TOKEN_FILE")
		}
		base = a.webIdentity(s, s.env["AWS_ROLE_ARN"], s.env["AWS_ROLE_SESSION_NAME"], tokenFile)
	default:
		base = a.profileCredentials(s, &profile)
	}
	return a.configuredRole(s, base)
}

func environmentKeys(s *settings) aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     s.firstEnv("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
		SecretAccessKey: s.firstEnv("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
		SessionToken:    s.env["AWS_SESSION_TOKEN"],
	}
}

// profileCredentials resolves a profile; one that is empty means the machine's own role.
func (a *awsSession) profileCredentials(s *settings, p *config.SharedConfig) aws.CredentialsProvider {
	inContainer := s.firstEnv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI") != ""
	var base aws.CredentialsProvider
	switch {
	case p.MFASerial != "" && p.RoleARN != "":
		s.decline("an AWS profile with mfa_serial is left to the engine")
	case p.Source != nil:
		base = a.profileCredentials(s, p.Source)
	case p.Credentials.HasKeys():
		base = fixedCredentials(p.Credentials)
	case p.CredentialSource == "Environment":
		base = fixedCredentials(environmentKeys(s))
	case p.CredentialSource == "Ec2InstanceMetadata":
		base = a.instanceRole(s, p)
	case p.CredentialSource == "EcsContainer" && inContainer:
		base = a.containerRole(s)
	case p.CredentialSource != "":
		s.decline("the AWS profile's credential_source is left to the engine")
	case p.WebIdentityTokenFile != "":
		return a.webIdentity(s, p.RoleARN, p.RoleSessionName, p.WebIdentityTokenFile)
	case cmp.Or(p.CredentialProcess, p.SSOSessionName, p.SSOStartURL, p.SSORegion, p.SSOAccountID, p.SSORoleName, p.LoginSession) != "":
		s.decline("an AWS profile that signs in or runs a program is left to the engine")
	case inContainer:
		base = a.containerRole(s)
	default:
		base = a.instanceRole(s, p)
	}
	if p.RoleARN == "" {
		return base
	}
	return cached(stscreds.NewAssumeRoleProvider(a.sts(s, base), p.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.ExternalID = p.RoleSessionName, optional(p.ExternalID)
		if p.RoleDurationSeconds != nil && *p.RoleDurationSeconds > stscreds.DefaultDuration {
			o.Duration = *p.RoleDurationSeconds
		}
	}))
}

func containerAddress(s *settings) string {
	if relative := s.env["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"]; relative != "" {
		if s.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] != "" || !strings.HasPrefix(relative, "/") {
			s.refuseEnv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") // The SDKs differ on which comes first.
		}
		return "http://169.254.170.2" + relative
	}
	const variable = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	address := s.webURL(variable, s.env[variable])
	// The SDKs send the token in the clear only to this machine and to the ECS and EKS agents.
	host := address.Hostname()
	ip, _ := netip.ParseAddr(host)
	near := ip.IsLoopback() || slices.Contains([]string{"localhost", "169.254.170.2", "169.254.170.23", "fd00:ec2::23"}, host)
	if address.Scheme == "http" && !near {
		s.refuseEnv(variable)
	}
	return address.String()
}

func (a *awsSession) containerRole(s *settings) aws.CredentialsProvider {
	return cached(endpointcreds.New(containerAddress(s), func(o *endpointcreds.Options) {
		o.HTTPClient, o.Retryer = a.client(), aws.NopRetryer{}
		o.AuthorizationToken = s.env["AWS_CONTAINER_AUTHORIZATION_TOKEN"]
		if file := s.path(s.env["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"]); file != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(file)
				return string(token), err
			})
		}
	}))
}

func instanceMetadataAddress(s *settings, p *config.SharedConfig) string {
	s.refuseEnv("AWS_METADATA_URL")
	if address := cmp.Or(s.text("ec2_metadata_service_endpoint", "AWS_EC2_METADATA_SERVICE_ENDPOINT"), p.EC2IMDSEndpoint); address != "" {
		return s.webURL(keyName("ec2_metadata_service_endpoint"), address).String()
	}
	mode := s.text("ec2_metadata_service_endpoint_mode", "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE")
	if strings.EqualFold(mode, "IPv6") || mode == "" && p.EC2IMDSEndpointMode == imds.EndpointModeStateIPv6 {
		return "http://[fd00:ec2::254]"
	}
	return "http://169.254.169.254"
}

func (a *awsSession) instanceRole(s *settings, p *config.SharedConfig) aws.CredentialsProvider {
	if s.flag("skip_metadata_api_check") || strings.EqualFold(s.env["AWS_EC2_METADATA_DISABLED"], "true") {
		s.decline("no AWS credentials were found, and instance metadata is turned off")
	}
	client := imds.New(imds.Options{
		Endpoint:          instanceMetadataAddress(s, p),
		ClientEnableState: imds.ClientEnabled,
		EnableFallback:    aws.BoolTernary(!strings.EqualFold(s.env["AWS_EC2_METADATA_V1_DISABLED"], "true") && !aws.ToBool(p.EC2IMDSv1Disabled)),
		HTTPClient:        a.metadata.client(),
		Retryer:           aws.NopRetryer{},
	})
	return cached(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client }))
}
