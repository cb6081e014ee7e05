// Package providers gets the right providers installed: it writes the engine's
// CLI configuration, runs init, and mends the failures of init that can be
// mended without weakening the lock file.
package providers

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	svchost "github.com/hashicorp/terraform-svchost"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// Names in a CLI configuration.
const (
	installation     = "provider_installation"
	filesystemMirror = "filesystem_mirror"
	networkMirror    = "network_mirror"
	direct           = "direct"
	devOverrides     = "dev_overrides"
)

// CLI is what the pipeline adds to the engine's CLI configuration.
type CLI struct {
	// Mirror is provider_mirror: an absolute directory or an https URL.
	Mirror string
	// Tokens is registry_tokens.
	Tokens map[string]string
	// Dir is private, lies outside the inputs, and is removed by the caller.
	Dir string
	// Env is the engine's environment so far.
	Env environ.Environ
	// WorkDir is where relative paths in Env start: the module, if there is one.
	WorkDir string
	// Release is the engine that will read the configuration. Its version may be unknown.
	Release toolchain.Engine
}

// CLIConfig merges c with the user's own CLI configuration into one private
// file, and returns c.Env with the variable that makes the engine read it.
func CLIConfig(c CLI) (environ.Environ, error) {
	if c.Mirror == "" && len(c.Tokens) == 0 {
		return c.Env, nil
	}
	tokens, err := credentialBlocks(c.Tokens)
	if err != nil {
		return c.Env, err
	}
	where := lookup{env: c.Env, workDir: c.WorkDir, kind: c.Release.Kind}
	theirs, err := where.load()
	if err != nil {
		return c.Env, err
	}
	merged := merge(append(theirs, tokens...))
	if c.Mirror != "" {
		mirror, err := mirrorBlock(c.Mirror)
		if err != nil {
			return c.Env, err
		}
		merged = withMirror(merged, mirror, where)
	}
	file := filepath.Join(c.Dir, "cli.tfrc")
	if err := os.WriteFile(file, []byte(merged.String()), 0o600); err != nil {
		return c.Env, fmt.Errorf("writing the CLI configuration: %w", err)
	}
	return c.Env.Set("TF_CLI_CONFIG_FILE", file), nil
}

// merge applies the engines' rules for several files: the last block for a
// host wins, and so does the first value of an attribute.
func merge(all settings) settings {
	var merged settings
	for _, s := range all {
		at := slices.IndexFunc(merged, func(earlier setting) bool {
			return earlier.name == s.name && slices.EqualFunc(earlier.labels, s.labels, sameHost)
		})
		switch {
		case at < 0:
			merged = append(merged, s)
		case s.name == installation:
			merged[at].body = slices.Concat(merged[at].body, s.body)
		case len(s.labels) > 0:
			merged[at] = s
		case s.source == "":
			merged = append(merged, s)
		}
	}
	return merged
}

func sameHost(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, ":443"), strings.TrimSuffix(b, ":443"))
}

// withMirror puts mirror before the user's own installation methods. If there
// are none, it keeps the local directories that any explicit method would hide.
func withMirror(all settings, mirror setting, where lookup) settings {
	at := slices.IndexFunc(all, func(s setting) bool { return s.name == installation })
	if at < 0 {
		return append(all, setting{name: installation, body: append(settings{mirror}, where.impliedMirrors()...)})
	}
	// The engines want dev_overrides before everything else.
	first := 0
	for first < len(all[at].body) && all[at].body[first].name == devOverrides {
		first++
	}
	all[at].body = slices.Insert(all[at].body, first, mirror)
	return all
}

func directoryBlock(dir string) setting {
	return setting{name: filesystemMirror, body: settings{attribute("path", dir)}}
}

func mirrorBlock(mirror string) (setting, error) {
	if filepath.IsAbs(mirror) {
		if !fspath.IsDir(mirror) {
			return setting{}, &diagnose.Problem{
				Summary: "`provider_mirror` is not a directory",
				Details: []string{mirror},
				Advice:  "Correct the path. If it lies in an input, list that input under `inputs:` of the put.",
			}
		}
		return directoryBlock(mirror), nil
	}
	u, err := url.Parse(mirror)
	if err != nil || u.Scheme != "https" || u.Host == "" {
		return setting{}, &diagnose.Problem{
			Summary: "`provider_mirror` must be a directory or an https:// URL",
			Advice:  "The engines refuse a network mirror without TLS.",
		}
	}
	// Without the slash the engines would drop the last part of the path.
	return setting{name: networkMirror, body: settings{attribute("url", u.JoinPath("/").String())}}, nil
}

// credentialBlocks never prints a key that is not a host: it may be the token.
func credentialBlocks(tokens map[string]string) (settings, error) {
	var blocks settings
	var faults []string
	for _, key := range slices.Sorted(maps.Keys(tokens)) {
		host, err := svchost.ForComparison(svchost.ForDisplay(strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(key), "https://"), "/")))
		token := strings.TrimSpace(tokens[key])
		switch {
		case err != nil:
			faults = append(faults, "a key is not of the form HOST or HOST:PORT")
		case token == "" || strings.ContainsAny(token, "\r\n\x00"):
			faults = append(faults, fmt.Sprintf("the token for %s must be one line, and not empty", host.ForDisplay()))
		default:
			blocks = append(blocks, setting{name: "credentials", labels: []string{host.ForDisplay()}, body: settings{attribute("token", token)}})
		}
	}
	if len(faults) > 0 {
		return nil, &diagnose.Problem{
			Summary: "`registry_tokens` cannot be used",
			Details: faults,
			Advice:  "Write it as a map of host to token, such as `{app.terraform.io: ((token))}`.",
		}
	}
	return blocks, nil
}
