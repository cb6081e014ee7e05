package direct

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
)

// withConfiguredRole assumes the role of the assume_role block, or of the flat keys
// that came before it. Without either it returns base.
func (a *awsSession) withConfiguredRole(s *settings, base aws.CredentialsProvider) aws.CredentialsProvider {
	var role stscreds.AssumeRoleOptions
	// The flat spellings of some keys have a prefix.
	short, long := "", "assume_role_"
	if s.block("assume_role") {
		short, long = "assume_role.", "assume_role."
		role.RoleARN = s.required("assume_role.role_arn")
		role.Duration = duration(s, "assume_role.duration", "")
		role.SourceIdentity = optional(s.text("assume_role.source_identity"))
	} else {
		role.RoleARN = s.text("role_arn")
		role.Duration = duration(s, "assume_role_duration_seconds", "s")
	}
	role.RoleSessionName = s.text(short + "session_name")
	role.ExternalID = optional(s.text(short + "external_id"))
	role.Policy = optional(strings.TrimSpace(s.text(long + "policy")))
	role.PolicyARNs = policies(s.set(long + "policy_arns"))
	role.TransitiveTagKeys = s.set(long + "transitive_tag_keys")
	tags := s.textMap(long + "tags")
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		role.Tags = append(role.Tags, types.Tag{Key: &key, Value: aws.String(tags[key])})
	}
	if role.RoleARN == "" {
		return base
	}
	role.Client = a.sts(s, base)
	provider := stscreds.NewAssumeRoleProvider(role.Client, role.RoleARN, func(o *stscreds.AssumeRoleOptions) { *o = role })
	return aws.NewCredentialsCache(provider, renewEarly)
}

type literalToken string

func (t literalToken) GetIdentityToken() ([]byte, error) { return []byte(t), nil }

// configuredWebIdentity reads the block. Only OpenTofu fills its gaps from the
// environment: Terraform refuses a block without a role or a token.
func (a *awsSession) configuredWebIdentity(s *settings) aws.CredentialsProvider {
	const block = "assume_role_with_web_identity."
	role := s.required(block+"role_arn", "AWS_ROLE_ARN")
	text := s.text(block+"web_identity_token", "AWS_WEB_IDENTITY_TOKEN")
	file := s.text(block+"web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE")
	if (text == "") == (file == "") {
		s.decline("%s does not have exactly one token", keyName("assume_role_with_web_identity"))
	}
	var token stscreds.IdentityTokenRetriever = literalToken(text)
	if file != "" {
		token = stscreds.IdentityTokenFile(awsPath(s, file))
	}
	provider := stscreds.NewWebIdentityRoleProvider(a.sts(s, nil), role, token, func(o *stscreds.WebIdentityRoleOptions) {
		o.RoleSessionName = s.text(block+"session_name", "AWS_ROLE_SESSION_NAME")
		o.Duration = duration(s, block+"duration", "")
		o.Policy = optional(strings.TrimSpace(s.text(block + "policy")))
		o.PolicyARNs = policies(s.set(block + "policy_arns"))
	})
	return aws.NewCredentialsCache(provider, renewEarly)
}

func duration(s *settings, key, unit string) time.Duration {
	if !s.has(key) {
		return 0
	}
	value, err := time.ParseDuration(s.text(key) + unit)
	if err != nil {
		s.decline("%s is not a duration", keyName(key))
	}
	return value
}

func policies(arns []string) []types.PolicyDescriptorType {
	var descriptors []types.PolicyDescriptorType
	for _, arn := range arns {
		descriptors = append(descriptors, types.PolicyDescriptorType{Arn: &arn})
	}
	return descriptors
}

func optional(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
