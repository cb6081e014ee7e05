// Package module is the only loader of the user's configuration. It knows which
// files the engine loads, and what they require of the engine, of providers and
// of variables. It also places the files that a put adds to them.
package module

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"terraform-resource/internal/fspath"
)

// moduleList is where init records, in the data directory, the modules that it has installed.
const moduleList = "modules/modules.json"

// Module is a root module with the modules that it calls.
type Module struct {
	Root *Directory
	// DataDir is the directory that init fills, as a path without links.
	DataDir string

	dialect Dialect
	local   []*Directory // the root, then every module reached by local paths
	remote  bool
	// loaded caches directories by path. Downloaded ones can only be read after init.
	loaded map[string]*Directory
}

// Constraint is one required_version argument, or one `language` block. File is relative to the root module.
type Constraint struct {
	Text, File string
	// Language marks a `language` block. Its Text is empty if it names no releases of OpenTofu.
	Language bool
}

// Provider is one required_providers entry that has a source. File is relative to the root module.
type Provider struct{ LocalName, Source, File string }

// Load reads the module in dir and its local children. dataDir is what
// environ.DataDir gives for dir. Load never fails: what cannot be read or parsed
// is left for the engine to report.
func Load(dir, dataDir string, dialect Dialect) *Module {
	m := &Module{DataDir: fspath.Real(dataDir), dialect: dialect, loaded: map[string]*Directory{}}
	m.Root = m.directory(dir)
	m.local = []*Directory{m.Root}
	for i := 0; i < len(m.local); i++ {
		for _, call := range Merge(m.local[i].find("module")) {
			child := m.LocalChild(m.local[i], call)
			if child == nil {
				m.remote = true
			} else if !slices.Contains(m.local, child) {
				m.local = append(m.local, child)
			}
		}
	}
	return m
}

func (m *Module) directory(path string) *Directory {
	path = fspath.Real(path)
	if m.loaded[path] == nil {
		m.loaded[path] = readDirectory(path, m.dialect)
	}
	return m.loaded[path]
}

// LocalChild returns the module that a module block in parent calls, or nil if its source is no local path.
func (m *Module) LocalChild(parent *Directory, call *Block) *Directory {
	source, _ := literal(call.Expr("source"))
	source = strings.ReplaceAll(source, `\`, "/")
	if !strings.HasPrefix(source, "./") && !strings.HasPrefix(source, "../") {
		return nil
	}
	return m.directory(filepath.Join(parent.Path, source))
}

// HasRemoteModules reports whether init may download a module.
func (m *Module) HasRemoteModules() bool { return m.remote }

// Installed maps the key of each module call that init has resolved by now, such
// as "network.subnets", to its directory.
func (m *Module) Installed() map[string]*Directory {
	var list struct{ Modules []struct{ Key, Dir string } }
	data, err := os.ReadFile(filepath.Join(m.DataDir, moduleList))
	if err != nil || json.Unmarshal(data, &list) != nil {
		return nil
	}
	dirs := map[string]*Directory{}
	for _, record := range list.Modules {
		if record.Dir != "" {
			dirs[record.Key] = m.directory(fspath.Resolve(m.Root.Path, record.Dir))
		}
	}
	return dirs
}

// Directories returns the local modules, then those that init has installed by now.
func (m *Module) Directories() []*Directory {
	dirs := slices.Clone(m.local)
	installed := m.Installed()
	for _, key := range slices.Sorted(maps.Keys(installed)) {
		if !slices.Contains(dirs, installed[key]) {
			dirs = append(dirs, installed[key])
		}
	}
	return dirs
}

// RequiredVersions returns the constraints of the root and local modules.
func (m *Module) RequiredVersions() []Constraint {
	var all []Constraint
	for _, dir := range m.local {
		var effective []Constraint
		for _, block := range ofType(dir.Blocks("required_version"), "terraform") {
			text, ok := literal(block.Expr("required_version"))
			if !ok {
				continue
			}
			file, _ := fspath.Within(m.Root.Path, block.File)
			// The constraints of an override file replace those of every file before it.
			if isOverride(filepath.Base(file)) {
				effective = slices.DeleteFunc(effective, func(c Constraint) bool { return c.File != file })
			}
			effective = append(effective, Constraint{Text: text, File: file})
		}
		all = slices.Concat(all, effective, m.languageBlocks(dir))
	}
	return all
}

func (m *Module) languageBlocks(dir *Directory) []Constraint {
	var all []Constraint
	for _, block := range dir.find("language") {
		constraint := Constraint{Language: true}
		constraint.File, _ = fspath.Within(m.Root.Path, block.File)
		for _, compatible := range ofType(block.Blocks, "compatible_with") {
			if text, ok := literal(compatible.Expr("opentofu")); ok {
				constraint.Text = text
			}
		}
		all = append(all, constraint)
	}
	return all
}

// Providers returns the entries of every module in Directories.
func (m *Module) Providers() []Provider {
	var all []Provider
	for _, dir := range m.Directories() {
		byName := map[string]Provider{}
		for _, block := range dir.settings("required_providers") {
			file, _ := fspath.Within(m.Root.Path, block.File)
			for name, entry := range block.Arguments {
				byName[name] = Provider{LocalName: name, Source: providerSource(entry.Expr), File: file}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			all = append(all, byName[name])
		}
	}
	return slices.DeleteFunc(all, func(p Provider) bool { return p.Source == "" })
}

// providerSource takes the entry apart because configuration_aliases, which may
// stand beside source, cannot be evaluated.
func providerSource(entry hcl.Expression) string {
	pairs, _ := hcl.ExprMap(entry)
	for _, pair := range pairs {
		if key, _ := literal(pair.Key); key == "source" {
			source, _ := literal(pair.Value)
			return source
		}
	}
	return ""
}
