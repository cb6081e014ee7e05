package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")

func pages(t *testing.T) []string { return glob(t, "*.md", "docs/*.md", "examples/*.md") }

// blocks returns the code blocks of a page that are in one language.
func blocks(t *testing.T, page, language string) (found []string) {
	for _, match := range codeBlock.FindAllStringSubmatch(harness.ReadFile(t, testenv.Root(), page), -1) {
		if match[1] == language {
			found = append(found, match[2])
		}
	}
	return found
}

func TestREADME(t *testing.T) {
	t.Parallel()
	play(t, blocks(t, "README.md", "yaml")[0], func(t *testing.T, p *player) {
		for _, j := range p.named("main").Jobs {
			if !j.waitsFor(j) {
				t.Errorf("job %s is not serial, so an older commit could be applied after a newer one", j.Name)
			}
		}
		// The pipeline names no key, so the worker has one.
		p.worker.Env["AWS_ACCESS_KEY_ID"] = testenv.S3AccessKey
		p.worker.Env["AWS_SECRET_ACCESS_KEY"] = testenv.S3SecretKey
		harness.Contains(t, p.expectOne("apply succeeded").read("infra/metadata"), "Hello")
		p.worker.HoldsObjects("env:/staging/infra.tfstate")
	})
}

func TestGettingStarted(t *testing.T) {
	t.Parallel()
	const page = "docs/getting-started.md"
	play(t, blocks(t, page, "yaml")[0], func(t *testing.T, p *player) {
		bucket := p.worker.S3.AddBucket("acme-states")
		p.repo.push(files{
			"terraform/backend.tf": blocks(t, page, "hcl")[0],
			"terraform/main.tf":    `resource "terraform_data" "app" {}`,
		})
		p.expect() // no commit starts a job

		quotedLogs := blocks(t, page, "")
		for at, name := range []string{"plan", "apply"} {
			p.start(name)
			log := p.expectOne(name + " succeeded").log
			for line := range strings.Lines(quotedLogs[at]) {
				harness.Contains(t, log, line)
			}
		}
		assert.Equal(t, bucket.Keys(), []string{"app.tfstate"})
	})
}

func TestSnippetsMatchTheSchema(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		for _, text := range blocks(t, page, "yaml") {
			var snippet any
			harness.Must(t, yaml.Unmarshal([]byte(text), &snippet))
			for _, err := range schemaFaults(t, snippet) {
				t.Errorf("%s: %v\n%s", page, err, text)
			}
		}
	}
}

// schemaFaults takes a piece of a pipeline for ours unless it says that it is another type's or a task's.
func schemaFaults(t *testing.T, piece any) (faults []error) {
	switch node := piece.(type) {
	case []any:
		for _, item := range node {
			faults = append(faults, schemaFaults(t, item)...)
		}
	case harness.Map:
		if node["type"] != nil && node["type"] != "terraform" || node["task"] != nil || node["put"] == "pull-request" {
			return nil
		}
		for key, value := range node {
			if key == "params" && node["get"] != nil {
				key = "get_params"
			}
			if !slices.Contains([]string{"source", "params", "get_params"}, key) {
				faults = append(faults, schemaFaults(t, value)...)
			} else if err := conforms(t, key, value); err != nil {
				faults = append(faults, err)
			}
		}
	}
	return faults
}

var (
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestLinks(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to #%s, which %s lacks", page, anchor, target)
			}
		}
	}
}

func prose(t *testing.T, page string) string {
	return codeBlock.ReplaceAllString(harness.ReadFile(t, testenv.Root(), page), "")
}

// anchors returns the names that GitHub gives to the headings of a page.
func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
