package providers

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/hcl/parser"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// lookup finds the CLI configuration and the local mirrors that an engine would find.
type lookup struct {
	env     environ.Environ
	workDir string
	kind    toolchain.Kind
}

// path returns the path in a variable, or "".
func (l lookup) path(variable string) string { return fspath.Resolve(l.workDir, l.env.Get(variable)) }

func (l lookup) home() string {
	if home := l.path("HOME"); home != "" {
		return home
	}
	if current, err := user.Current(); err == nil {
		return current.HomeDir
	}
	return "/"
}

// files lists the files of the configuration. One that the environment names hides all others.
func (l lookup) files() []string {
	if named := cmp.Or(l.path("TF_CLI_CONFIG_FILE"), l.path("TERRAFORM_CONFIG")); named != "" {
		return []string{named}
	}
	main, dir := filepath.Join(l.home(), ".terraformrc"), filepath.Join(l.home(), ".terraform.d")
	if l.kind == toolchain.OpenTofu {
		xdg := l.path("XDG_CONFIG_HOME")
		if tofurc := filepath.Join(l.home(), ".tofurc"); fspath.Exists(tofurc) {
			main = tofurc
		} else if xdg != "" && !fspath.Exists(main) {
			main = filepath.Join(xdg, "opentofu", "tofurc")
		}
		if xdg != "" && !fspath.Exists(dir) {
			dir = filepath.Join(xdg, "opentofu")
		}
	}
	others := slices.DeleteFunc(glob(dir, "*"), func(file string) bool {
		return !strings.HasSuffix(file, ".tfrc") && !strings.HasSuffix(file, ".tfrc.json")
	})
	return append([]string{main}, others...)
}

// load returns the settings of every file that the engine would read, in order.
func (l lookup) load() (settings, error) {
	var all settings
	for _, file := range l.files() {
		text, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue // as the engines do
		}
		if err != nil {
			return nil, &diagnose.Problem{Summary: "the CLI configuration cannot be read", Details: []string{err.Error()}, Err: err}
		}
		list, err := parseSettings(text)
		if err != nil {
			// The parser's message quotes what it found, which may be a token.
			if at, ok := errors.AsType[*parser.PosError](err); ok {
				file = fmt.Sprintf("%s, line %d", file, at.Pos.Line)
			}
			return nil, &diagnose.Problem{
				Summary: "the CLI configuration is neither valid HCL nor valid JSON",
				Details: []string{file},
				Advice:  "Correct the file, so that `provider_mirror` and `registry_tokens` can be merged with it.",
			}
		}
		all = append(all, list...)
	}
	return all, nil
}

// impliedMirrors lists the directories that an engine searches when it has no
// provider_installation block.
func (l lookup) impliedMirrors() settings {
	dirs := []string{filepath.Join(l.workDir, "terraform.d", "plugins"), filepath.Join(l.home(), ".terraform.d", "plugins")}
	if xdg := l.env.Get("XDG_DATA_HOME"); l.kind == toolchain.OpenTofu && xdg != "" {
		dirs = append(dirs, filepath.Join(xdg, "opentofu", "plugins"))
	}
	shared := filepath.SplitList(cmp.Or(l.env.Get("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))
	for _, data := range append([]string{cmp.Or(l.env.Get("XDG_DATA_HOME"), filepath.Join(l.home(), ".local", "share"))}, shared...) {
		dirs = append(dirs, filepath.Join(data, "terraform", "plugins"))
	}
	var mirrors settings
	for _, dir := range dirs {
		if fspath.IsDir(dir) {
			mirrors = append(mirrors, directoryBlock(dir))
		}
	}
	return mirrors
}
