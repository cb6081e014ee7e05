package module

import (
	"os"
	"slices"
	"strings"
)

// Dialect says whose rules decide which files are loaded. It is spelt as the `engine` key is.
type Dialect string

// OpenTofu loads the files that Terraform does, but prefers x.tofu to x.tf.
const (
	Terraform Dialect = "terraform"
	OpenTofu  Dialect = "opentofu"
)

// IsConfiguration reports whether some engine takes a file of this name for configuration.
func IsConfiguration(name string) bool {
	_, extension := splitExtension(name)
	return extension != "" && !strings.HasPrefix(name, ".")
}

// IsAutoLoaded reports whether an engine takes variables from a file of this name without being told to.
func IsAutoLoaded(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// Files names the user's configuration files in dir, in the order in which the
// engine merges them: ordinary files, then override files.
func Files(dir string, dialect Dialect) []string {
	entries, _ := os.ReadDir(dir) // the engine reports a directory that it cannot read
	var names, ordinary, overrides []string
	for _, entry := range entries {
		if !entry.IsDir() && IsConfiguration(entry.Name()) && !IsAddition(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		stem, extension := splitExtension(name)
		tofuName := stem + strings.Replace(extension, ".tf", ".tofu", 1)
		switch {
		case dialect != OpenTofu && name == tofuName:
		case dialect == OpenTofu && name != tofuName && slices.Contains(names, tofuName):
		case isOverride(name):
			overrides = append(overrides, name)
		default:
			ordinary = append(ordinary, name)
		}
	}
	return append(ordinary, overrides...)
}

// OwnFiles is Files without the override files, which can only amend a configuration.
func OwnFiles(dir string, dialect Dialect) []string {
	return slices.DeleteFunc(Files(dir, dialect), isOverride)
}

// UnreadByTerraform names the files in dir that OpenTofu reads, and for which
// Terraform has no file of the same name to read instead.
func UnreadByTerraform(dir string) []string {
	read := Files(dir, Terraform)
	return slices.DeleteFunc(OwnFiles(dir, OpenTofu), func(name string) bool {
		stem, _ := splitExtension(name)
		return slices.Contains(read, stem+".tf") || slices.Contains(read, stem+".tf.json")
	})
}

func splitExtension(name string) (stem, extension string) {
	for _, extension := range []string{".tf", ".tf.json", ".tofu", ".tofu.json"} {
		if stem, ok := strings.CutSuffix(name, extension); ok {
			return stem, extension
		}
	}
	return name, ""
}

func isOverride(name string) bool {
	stem, _ := splitExtension(name)
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// OnlyTofuFiles reports whether dir has a configuration, which Terraform would take for an empty one.
func OnlyTofuFiles(dir string) bool {
	return len(OwnFiles(dir, Terraform)) == 0 && len(OwnFiles(dir, OpenTofu)) > 0
}
