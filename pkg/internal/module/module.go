// Package module reads the user's configuration directory: what it requires of
// the engine and of providers, and which files a plan of it depends on. It also
// places the files that a put adds to that directory.
package module

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	defaultDataDir = ".terraform"
	// moduleList is where init records, in the data directory, the modules that it has installed.
	moduleList = "modules/modules.json"
)

// Module is a root module with the modules that it calls.
type Module struct {
	// DataDir is the engine's TF_DATA_DIR, absolute or relative to the module.
	DataDir string

	openTofu bool
	root     *directory
	local    []*directory // the root, then every module reached by local paths
	loaded   map[string]*directory
	remote   bool
}

// Constraint is one required_version argument.
type Constraint struct{ Text, File string }

// Provider is one required_providers entry that has a source.
type Provider struct{ LocalName, Source, File string }

// Load reads the module in dir and its local children. It never fails: what
// cannot be read or parsed is left for the engine to report.
func Load(dir string, openTofu bool) *Module {
	m := &Module{DataDir: defaultDataDir, openTofu: openTofu, loaded: map[string]*directory{}}
	m.root = m.directory(dir)
	m.local = []*directory{m.root}
	for i := 0; i < len(m.local); i++ {
		parent := m.local[i]
		for _, call := range parent.declarations("module", "source") {
			source, ok := localSource(call)
			if !ok {
				m.remote = true
			} else if child := m.directory(filepath.Join(parent.path, source)); !slices.Contains(m.local, child) {
				m.local = append(m.local, child)
			}
		}
	}
	return m
}

// HasRemoteModules reports whether init may download a module.
func (m *Module) HasRemoteModules() bool { return m.remote }

// RequiredVersions returns the constraints of the root and local modules. File
// is relative to the root module.
func (m *Module) RequiredVersions() []Constraint {
	var all []Constraint
	for _, dir := range m.local {
		var effective []Constraint
		for _, f := range dir.files {
			var found []Constraint
			for _, block := range f.blocks("terraform", "required_version") {
				if text, ok := literal(argument(block.Body, "required_version")); ok {
					found = append(found, Constraint{Text: text, File: m.relative(f.path)})
				}
			}
			if f.override && len(found) > 0 {
				effective = nil
			}
			effective = append(effective, found...)
		}
		all = append(all, effective...)
	}
	return all
}

// Providers returns the entries of the root and local modules, and of the
// modules that have been downloaded by now.
func (m *Module) Providers() []Provider {
	var all []Provider
	for _, dir := range m.directories() {
		all = append(all, m.providersOf(dir)...)
	}
	return all
}

// directories returns the local modules, then those that init has installed.
func (m *Module) directories() []*directory {
	dirs := slices.Clone(m.local)
	installed := m.installed()
	for _, key := range slices.Sorted(maps.Keys(installed)) {
		if dir := m.directory(installed[key]); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (m *Module) providersOf(dir *directory) []Provider {
	byName := map[string]Provider{}
	for _, f := range dir.files {
		for _, settings := range f.blocks("terraform", "required_providers") {
			for _, block := range ofType(settings.Body.Blocks, "required_providers") {
				for name, entry := range block.Body.Attributes {
					byName[name] = Provider{LocalName: name, Source: providerSource(entry.Expr), File: m.relative(f.path)}
				}
			}
		}
	}
	var providers []Provider
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if byName[name].Source != "" {
			providers = append(providers, byName[name])
		}
	}
	return providers
}

// providerSource takes the entry apart because configuration_aliases, which may
// stand beside source, cannot be evaluated.
func providerSource(entry hclsyntax.Expression) string {
	pairs, _ := hcl.ExprMap(entry)
	for _, pair := range pairs {
		if key, _ := literal(pair.Key); key == "source" {
			source, _ := literal(pair.Value)
			return source
		}
	}
	return ""
}

// installed maps the key of each module call that init has resolved, such as
// "network.subnets", to its directory.
func (m *Module) installed() map[string]string {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	data, err := os.ReadFile(filepath.Join(m.dataDir(), moduleList))
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return nil
	}
	dirs := map[string]string{}
	for _, record := range manifest.Modules {
		dirs[record.Key] = from(m.root.path, record.Dir)
	}
	return dirs
}

func (m *Module) dataDir() string {
	if m.DataDir == "" {
		return from(m.root.path, defaultDataDir)
	}
	return from(m.root.path, m.DataDir)
}

func (m *Module) directory(path string) *directory {
	path = physical(path)
	if m.loaded[path] == nil {
		m.loaded[path] = readDirectory(path, m.openTofu)
	}
	return m.loaded[path]
}

func (m *Module) relative(path string) string {
	if rel, err := filepath.Rel(m.root.path, path); err == nil {
		return filepath.ToSlash(rel)
	}
	return path
}

func localSource(call *declaration) (string, bool) {
	source, _ := literal(call.arguments["source"])
	source = strings.ReplaceAll(source, `\`, "/")
	return source, strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// from resolves path as a program running in dir would.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// physical makes path absolute and resolves the links in the part that exists.
func physical(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(physical(parent), filepath.Base(path))
	}
	return path
}

// within returns path relative to dir, with slashes, if it lies there.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}
