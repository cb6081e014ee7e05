package examples

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// flyVars are given with `fly -v`. They reach the first pipeline, and none that it sets.
var flyVars = harness.Map{
	"terraform_resource_image": "registry.example.com/terraform-resource",
	"terraform_resource_tag":   "v1",
	"repo_uri":                 "https://git.example.com/you/terraform-resource.git",
	"state_bucket":             testenv.S3Bucket,
	"aws_region":               "us-east-1",
	"aws_role_arn":             testenv.AWSRole,
	"team_url":                 "https://ci.example.com/teams/main",
	"github_repository":        "you/terraform-resource",
	"github_pr_resource_tag":   "v1",
	"terragrunt_image":         "registry.example.com/terragrunt",
	"terragrunt_tag":           "v1",
	"pool_uri":                 "git@git.example.com:you/pool.git",
	"artifact_bucket":          "artifacts",
}

// secrets are what the credential manager holds, unless a story adds more.
var secrets = harness.Map{
	"aws_access_key":    testenv.S3AccessKey,
	"aws_secret_key":    testenv.S3SecretKey,
	"database_password": "canary-database-password",
	"plan_passphrase":   "canary-plan-passphrase",
	"state_passphrase":  "canary-state-passphrase",
	"github_token":      "canary-github-token",
	"pool_private_key":  "canary-pool-key",
}

var reference = regexp.MustCompile(`\(\(([^()]+)\)\)`)

// fill replaces ((variables)). One that is a whole string keeps its type.
func fill(template any, lookUp func(name string) any) any {
	switch value := template.(type) {
	case string:
		if match := reference.FindStringSubmatch(value); match != nil && match[0] == value {
			return lookUp(match[1])
		}
		return reference.ReplaceAllStringFunc(value, func(name string) string { return fmt.Sprint(lookUp(strings.Trim(name, "()"))) })
	case harness.Map:
		return fillMap(value, lookUp)
	case []any:
		filled := []any{}
		for _, item := range value {
			filled = append(filled, fill(item, lookUp))
		}
		return filled
	}
	return template
}

func fillMap(template harness.Map, lookUp func(name string) any) harness.Map {
	filled := harness.Map{}
	for key, item := range template {
		filled[key] = fill(item, lookUp)
	}
	return filled
}

// credential looks a variable up for a resource's source. A token from a var
// source is not to be had there, since each new one would wipe the resource's versions.
func (p *player) credential(name string) any {
	value, ok := p.credentials[name]
	if !ok {
		p.t.Fatalf("((%s)) was not given when the pipeline was set, and is not in the credential manager", name)
	}
	return value
}

// lookUp looks a variable up for a step.
func (b *build) lookUp(name string) any {
	source, path, hasSource := strings.Cut(name, ":")
	switch {
	case !hasSource:
		return b.credential(name)
	case source == ".":
		return b.local(path)
	}
	declared := find(b.t, "idtoken var source for (("+name+"))", b.pipeline.VarSources, func(s varSource) bool {
		return s.Name == source && s.Type == "idtoken" && path == "token"
	})
	token := testenv.OIDCToken(time.Now().Add(cmp.Or(declared.Config.ExpiresIn, time.Hour)))
	b.tokens = append(b.tokens, token)
	return token
}

func (b *build) local(path string) any {
	var value any = b.locals
	for field := range strings.SplitSeq(path, ".") {
		object, _ := value.(harness.Map)
		value = object[field]
	}
	if value == nil {
		b.t.Fatalf("%s has not loaded ((.:%s))", b, path)
	}
	return value
}
