package providers

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
)

// platform is this machine's, as the engines spell it.
const platform = runtime.GOOS + "_" + runtime.GOARCH

// source is one place that init installs providers from.
type source struct {
	// kind is the name of its block in a CLI configuration.
	kind string
	// location is a mirror's directory or URL.
	location string
}

func (s source) String() string {
	switch s.kind {
	case direct:
		return "the registry"
	case filesystemMirror, networkMirror:
		return "the mirror " + s.printable()
	}
	return "the " + s.kind
}

// printable leaves out the credentials that a URL may hold.
func (s source) printable() string {
	if s.kind != networkMirror {
		return s.location
	}
	u, err := url.Parse(s.location)
	if err != nil {
		return "URL"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

// installationMethods returns the blocks that say where init looks for providers, in its order.
func (i Installer) installationMethods() settings {
	var pluginDirs settings
	for _, flag := range i.Env.Flags("init").Named("plugin-dir") {
		pluginDirs = append(pluginDirs, directoryBlock(flag.Value))
	}
	if i.PluginDir != "" {
		pluginDirs = append(pluginDirs, directoryBlock(i.PluginDir))
	}
	if len(pluginDirs) > 0 {
		return pluginDirs
	}
	config, _ := i.lookup().load() // the engine reports a configuration that cannot be read
	if block, ok := config.find(installation); ok {
		return block.body
	}
	return append(i.lookup().impliedMirrors(), setting{name: direct})
}

// sources lists where init looks for one provider, in its order.
func (i Installer) sources(address string) []source {
	matches := func(pattern string) bool {
		if strings.Count(pattern, "/") == 1 {
			pattern = i.Release.Features().Registry + "/" + pattern
		}
		matched, _ := path.Match(strings.ToLower(pattern), address)
		return matched
	}
	var sources []source
	for _, method := range i.installationMethods() {
		include := method.body.strings("include")
		included := len(include) == 0 || slices.ContainsFunc(include, matches)
		excluded := slices.ContainsFunc(method.body.strings("exclude"), matches)
		if method.name != devOverrides && included && !excluded {
			location := cmp.Or(method.body.text("url"), fspath.Resolve(i.ModuleDir, method.body.text("path")))
			sources = append(sources, source{kind: method.name, location: location})
		}
	}
	return sources
}

// usualPlatforms are tried on a remote source, likeliest first. A lock file
// does not say which platforms its checksums belong to.
var usualPlatforms = []string{
	"darwin_arm64", "darwin_amd64", "windows_amd64", "linux_amd64", "linux_arm64",
	"windows_arm64", "freebsd_amd64", "linux_arm", "linux_386", "windows_386",
}

// otherPlatforms lists the platforms, besides ours, worth asking the source for.
func (s source) otherPlatforms(entry locked) []string {
	platforms := slices.Clone(usualPlatforms)
	if s.kind == filesystemMirror {
		platforms = nil
		for _, dir := range glob(filepath.Join(s.location, entry.Address, entry.Version), "*") {
			platforms = append(platforms, filepath.Base(dir))
		}
		for _, file := range glob(filepath.Join(s.location, entry.Address), zipPrefix(entry)+"*.zip") {
			name := strings.TrimSuffix(filepath.Base(file), ".zip")
			platforms = append(platforms, strings.TrimPrefix(name, zipPrefix(entry)))
		}
		slices.Sort(platforms)
	}
	return slices.DeleteFunc(slices.Compact(platforms), func(p string) bool { return p == platform })
}

func zipPrefix(entry locked) string {
	return "terraform-provider-" + path.Base(entry.Address) + "_" + entry.Version + "_"
}
