package direct

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// awsProfile is the selected profile, and the files that it was sought in.
type awsProfile struct {
	config.SharedConfig
	configFiles, credentialFiles []string
}

// loadProfile reads the selected profile from the shared files. Even beside
// static keys it matters, as it can name an endpoint or a CA bundle.
func (a *awsSession) loadProfile(s *settings) awsProfile {
	name := cmp.Or(s.text("profile"), s.env.Get("AWS_PROFILE"))
	if !a.newSDKOnly {
		s.refuseEnv("AWS_SHARED_CONFIG_FILE")
		if name == "" {
			s.refuseEnv("AWS_DEFAULT_PROFILE")
		}
	}
	name = cmp.Or(name, s.env.Get("AWS_DEFAULT_PROFILE"))

	credentialFiles := s.set("shared_credentials_files")
	if file := s.text("shared_credentials_file"); file != "" {
		other := s.env.Get("AWS_SHARED_CREDENTIALS_FILE")
		if len(credentialFiles) > 0 || other != "" && other != file {
			s.decline("engines differ on which file beats %s", keyName("shared_credentials_file"))
		}
		credentialFiles = []string{file}
	}
	credentialFiles = awsFiles(s, credentialFiles, s.env.Get("AWS_SHARED_CREDENTIALS_FILE"), "credentials")
	configFiles := awsFiles(s, s.set("shared_config_files"), s.firstEnv("AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"), "config")

	profile, found, err := readProfile(cmp.Or(name, "default"), configFiles, credentialFiles)
	switch {
	case err != nil:
		s.decline("the AWS profile cannot be loaded")
	case !found && name != "":
		s.decline("the AWS profile does not exist")
	case profile.BaseEndpoint != "" || profile.ServicesSectionName != "" || aws.ToBool(profile.IgnoreConfiguredEndpoints) ||
		profile.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled || profile.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled:
		s.decline("endpoint settings in an AWS profile are left to the engine")
	case !a.newSDKOnly && profile.RoleARN != "":
		// Older engines take a profile's own keys and pass over its role, and
		// look for its source in the default files only.
		_, found, err := readProfile(profile.Profile, []string{}, credentialFiles)
		if found || err != nil || s.has("shared_credentials_file") {
			s.decline("engines differ on an AWS profile that has a role and is in a credentials file")
		}
	}
	return awsProfile{profile, configFiles, credentialFiles}
}

// awsFiles never returns nil, which would mean the files of this process's user.
func awsFiles(s *settings, names []string, variable, standard string) []string {
	if len(names) == 0 {
		names = []string{cmp.Or(variable, "~/.aws/"+standard)}
	}
	for i, name := range names {
		names[i] = awsPath(s, name)
	}
	return names
}

func readProfile(name string, configFiles, credentialFiles []string) (config.SharedConfig, bool, error) {
	profile, err := config.LoadSharedConfigProfile(context.Background(), name, func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = configFiles, credentialFiles
	})
	var missing config.SharedConfigProfileNotExistError
	if errors.As(err, &missing) && missing.Profile == name {
		return config.SharedConfig{}, false, nil
	}
	return profile, err == nil, err
}
