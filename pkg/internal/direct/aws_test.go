package direct

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/testenv"
)

const (
	roleARN   = "arn:aws:iam::111111111111:role/"
	policyARN = "arn:aws:iam::111111111111:policy/p"
	stateText = `{"version": 4, "serial": 1, "lineage": "l"}`
	farFuture = "2999-01-01T00:00:00Z"
)

var (
	signedBy    = regexp.MustCompile(`Credential=([^/]*)/\d+/([^/]*)`)
	customerKey = base64.StdEncoding.EncodeToString([]byte("canary-key-of-thirty-two-bytes!!"))
)

// fakeAWS is S3, STS and both metadata services. Its journal says who read the
// state, and how they came by their credentials.
type fakeAWS struct {
	url string
	journal
}

func startAWS(t *testing.T) *fakeAWS {
	f, store := &fakeAWS{}, testenv.StartS3(t)
	store.Put("terraform.tfstate", []byte(stateText))
	f.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		caller := "nobody"
		if match := signedBy.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
			caller = strings.TrimSuffix(match[1]+"+"+r.Header.Get("X-Amz-Security-Token"), "+") + " in " + match[2]
		}
		const reply = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "canary", "Token": "t", "Expiration": %q}`
		switch path := r.URL.Path; {
		case r.Method == http.MethodPost:
			f.sts(w, r, caller)
		case path == "/container":
			f.add("container " + r.Header.Get("Authorization"))
			fmt.Fprintf(w, reply, "CONTAINER", farFuture)
		case path == "/latest/api/token":
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
			fmt.Fprint(w, "v2")
		case strings.HasSuffix(path, "/security-credentials/"):
			fmt.Fprint(w, "worker")
		case strings.HasSuffix(path, "/security-credentials/worker"):
			f.add("instance " + r.Header.Get("X-Aws-Ec2-Metadata-Token"))
			fmt.Fprintf(w, reply, "INSTANCE", farFuture)
		default:
			if r.Method == http.MethodGet && strings.HasSuffix(path, ".tfstate") {
				const sse = "X-Amz-Server-Side-Encryption-Customer-"
				f.add(strings.TrimSpace("read " + caller + " " + r.Header.Get(sse+"Algorithm") + r.Header.Get(sse+"Key") + r.Header.Get(sse+"Key-Md5")))
			}
			store.Handler.ServeHTTP(w, r)
		}
	})
	return f
}

func (f *fakeAWS) sts(w http.ResponseWriter, r *http.Request, caller string) {
	_ = r.ParseForm()
	action, role := r.Form.Get("Action"), strings.TrimPrefix(r.Form.Get("RoleArn"), roleARN)
	fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Account>111111111111</Account><Arn>%[4]sr</Arn><Credentials><AccessKeyId>%[2]s</AccessKeyId>
		<SecretAccessKey>canary</SecretAccessKey><SessionToken>t</SessionToken><Expiration>%[3]s</Expiration>
		</Credentials></%[1]sResult></%[1]sResponse>`, action, role, farFuture, roleARN)
	line := []string{action, role, "by", caller}
	for _, name := range slices.Sorted(maps.Keys(r.Form)) {
		if !slices.Contains([]string{"Action", "Version", "RoleArn"}, name) && r.Form.Get(name) != "" {
			line = append(line, name+"="+r.Form.Get(name))
		}
	}
	f.add(strings.Join(line, " "))
}

// setup has no credentials. Its keys suit every engine.
func (f *fakeAWS) setup(t *testing.T, config keys, env vars) setup {
	base := with(testenv.S3BackendConfig(f.url, testenv.Terraform15),
		keys{"access_key": nil, "secret_key": nil, "skip_metadata_api_check": nil, "sts_endpoint": f.url, "iam_endpoint": f.url})
	return newSetup(t, "s3", with(base, config), env)
}

func TestAWSCredentials(t *testing.T) {
	f := startAWS(t)
	var (
		old, current = testenv.Terraform15, testenv.Terraform
		both         = []testenv.Engine{old, current}
		static       = keys{"access_key": "STATIC", "secret_key": "canary"}
		envKeys      = vars{"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "canary", "AWS_SESSION_TOKEN": "t"}
		profiles     = "[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = canary\n[work]\naws_access_key_id = WORK\naws_secret_access_key = canary\n"
		home         = vars{"~/.aws/credentials": profiles}
		token        = newSetup(t, "", nil, nil).write(vars{"token": "canary"}).dir + "/token"
		policy       = `{"Version":"2012-10-17"}`
	)
	for _, c := range []struct {
		name    string
		keys    keys
		env     vars
		files   vars
		engines []testenv.Engine
		want    []string
	}{
		{"static keys beat the environment", with(static, keys{"token": "mine"}), envKeys, home, both, []string{"read STATIC+mine in us-east-1"}},
		{"environment beats AWS_PROFILE", keys{"region": nil}, with(envKeys, vars{"AWS_PROFILE": "work", "AWS_DEFAULT_REGION": "eu-west-1"}), home, both,
			[]string{"read ENV+t in eu-west-1"}},
		{"default profile", nil, nil, home, []testenv.Engine{testenv.Terraform013}, []string{"read DEFAULT in us-east-1"}},
		{"profile key beats AWS_PROFILE", keys{"profile": "work", "shared_credentials_file": "mine"}, vars{"AWS_PROFILE": "default"}, vars{"mine": profiles}, both,
			[]string{"read WORK in us-east-1"}},
		{"last file in sorted order wins", keys{"shared_credentials_files": []string{"z", "a"}}, nil,
			vars{"a": profiles, "z": strings.ReplaceAll(profiles, "DEFAULT", "LAST")}, []testenv.Engine{current}, []string{"read LAST in us-east-1"}},
		{"profile with a role", nil, vars{"AWS_PROFILE": "admin"},
			with(home, vars{"~/.aws/config": "[profile admin]\nrole_arn = " + roleARN + "ADMIN\nsource_profile = work\nrole_session_name = me\nexternal_id = xy\n"}), both,
			[]string{"AssumeRole ADMIN by WORK in us-east-1 DurationSeconds=900 ExternalId=xy RoleSessionName=me", "read ADMIN+t in us-east-1"}},
		{"assume_role", with(static, keys{"sts_region": "eu-west-1", "assume_role": keys{
			"role_arn": roleARN + "R", "session_name": "me", "duration": "1h", "external_id": "xy", "policy": policy, "policy_arns": []string{policyARN},
			"tags": keys{"k": 1}, "transitive_tag_keys": []string{"k"}}}), nil, nil, []testenv.Engine{current, testenv.OpenTofu},
			[]string{"AssumeRole R by STATIC in eu-west-1 DurationSeconds=3600 ExternalId=xy Policy=" + policy + " PolicyArns.member.1.arn=" + policyARN +
				" RoleSessionName=me Tags.member.1.Key=k Tags.member.1.Value=1 TransitiveTagKeys.member.1=k", "read R+t in us-east-1"}},
		{"assume_role as a list of one", keys{"assume_role": []keys{{"role_arn": roleARN + "R", "session_name": "me", "source_identity": "ci", "policy": nil}}}, envKeys, nil, nil,
			[]string{"AssumeRole R by ENV+t in us-east-1 DurationSeconds=900 RoleSessionName=me SourceIdentity=ci", "read R+t in us-east-1"}},
		{"flat role keys", keys{"role_arn": roleARN + "R", "session_name": "me", "assume_role_duration_seconds": "1000", "assume_role_tags": keys{"k": "v"}}, envKeys, nil,
			[]testenv.Engine{testenv.Terraform013, testenv.OpenTofu},
			[]string{"AssumeRole R by ENV+t in us-east-1 DurationSeconds=1000 RoleSessionName=me Tags.member.1.Key=k Tags.member.1.Value=v", "read R+t in us-east-1"}},
		{"web identity from the environment", nil, vars{"AWS_ROLE_ARN": roleARN + "WEB", "AWS_ROLE_SESSION_NAME": "me", "AWS_WEB_IDENTITY_TOKEN_FILE": token}, nil, both,
			[]string{"AssumeRoleWithWebIdentity WEB by nobody RoleSessionName=me WebIdentityToken=canary", "read WEB+t in us-east-1"}},
		{"web identity block", keys{"assume_role_with_web_identity": keys{"role_arn": roleARN + "WEB", "session_name": "me", "web_identity_token": "canary", "duration": "20m"}},
			envKeys, nil, []testenv.Engine{current},
			[]string{"AssumeRoleWithWebIdentity WEB by nobody DurationSeconds=1200 RoleSessionName=me WebIdentityToken=canary", "read WEB+t in us-east-1"}},
		{"container", nil, vars{"AWS_CONTAINER_CREDENTIALS_FULL_URI": f.url + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token}, nil,
			[]testenv.Engine{current}, []string{"container canary", "read CONTAINER+t in us-east-1"}},
		{"instance", nil, vars{"AWS_EC2_METADATA_DISABLED": "false", "AWS_EC2_METADATA_SERVICE_ENDPOINT": f.url}, nil,
			[]testenv.Engine{current}, []string{"instance v2", "read INSTANCE+t in us-east-1"}},
		{"instance at the backend's address", keys{"ec2_metadata_service_endpoint": f.url}, vars{"AWS_EC2_METADATA_DISABLED": "false", "AWS_DEFAULTS_MODE": "auto"}, nil,
			nil, []string{"instance v2", "read INSTANCE+t in us-east-1"}},
		{"relative file in a variable", nil, vars{"AWS_SHARED_CREDENTIALS_FILE": "mine"}, vars{"mine": profiles}, both[1:], []string{"read DEFAULT in us-east-1"}},
		{"allowed account", with(static, keys{"allowed_account_ids": []any{111111111111}}), nil, nil, []testenv.Engine{testenv.OpenTofu},
			[]string{"GetCallerIdentity  by STATIC in us-east-1", "read STATIC in us-east-1"}},
		{"customer key", with(static, keys{"encrypt": "true"}), vars{"AWS_SSE_CUSTOMER_KEY": customerKey}, nil, []testenv.Engine{current},
			[]string{"read STATIC in us-east-1 AES256" + customerKey + "dHgTjxPHsqJ/9qiYF/DyIw=="}},
		{"customer key without encrypt", with(static, keys{"sse_customer_key": customerKey}), nil, nil, []testenv.Engine{current}, []string{"read STATIC in us-east-1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f.take()
			reader := f.setup(t, c.keys, c.env).write(c.files).open()
			if seen := f.take(); len(seen) > 0 {
				t.Errorf("Open used the network: %q", seen)
			}
			wantState(t, reader, "default", 0, stateText)
			wantState(t, reader, "default", 5, stateText[:5])
			// The second read needs no new credentials.
			if diff := cmp.Diff(append(c.want, c.want[len(c.want)-1]), f.take()); diff != "" {
				t.Error(diff)
			}
			for _, engine := range c.engines {
				// This keeps current engines from asking who they are.
				quiet := keys{}
				if (engine == current || engine == testenv.OpenTofu) && c.keys["allowed_account_ids"] == nil {
					quiet["skip_requesting_account_id"] = true
				}
				f.setup(t, with(c.keys, quiet), c.env).write(c.files).init(engine)
				seen := f.take()
				for _, line := range c.want {
					if !slices.Contains(seen, line) {
						t.Errorf("%s did not send %q, but %q", engine, line, seen)
					}
				}
			}
		})
	}
	wantFailure(t, f.setup(t, with(static, keys{"allowed_account_ids": []string{"2"}}), nil).open(), "account is not allowed")
	wantFailure(t, f.setup(t, with(static, keys{"forbidden_account_ids": []string{"111111111111"}}), nil).open(), "account is not allowed")
}
