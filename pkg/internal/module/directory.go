package module

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// directory holds the configuration files of one module in the order in which
// the engine merges them: ordinary files, then override files.
type directory struct {
	path  string
	files []*file
}

// file is parsed at most once, and only when a question concerns it.
type file struct {
	path     string
	override bool
	content  []byte

	once   sync.Once
	native []byte // content in native syntax; the ranges in parsed refer to it
	parsed hclsyntax.Blocks
}

// declaration is a top-level block with its overrides merged in.
type declaration struct {
	labels    []string
	arguments map[string]hclsyntax.Expression
	nested    hclsyntax.Blocks
}

func readDirectory(path string, openTofu bool) *directory {
	dir := &directory{path: path}
	for _, name := range configurationFiles(path, openTofu) {
		if content, err := os.ReadFile(filepath.Join(path, name)); err == nil {
			dir.files = append(dir.files, &file{path: filepath.Join(path, name), override: isOverride(name), content: content})
		}
	}
	return dir
}

// configurationFiles names the user's files that the engine loads from dir.
func configurationFiles(dir string, openTofu bool) []string {
	entries, _ := os.ReadDir(dir)
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name()] = !entry.IsDir()
	}
	var ordinary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		stem, extension := splitExtension(name)
		switch {
		case extension == "", entry.IsDir(), strings.HasPrefix(name, "."), isAddition(name):
		case strings.HasPrefix(extension, ".tofu") && !openTofu:
		case strings.HasPrefix(extension, ".tf") && openTofu && present[stem+".tofu"+extension[len(".tf"):]]:
		case isOverride(name):
			overrides = append(overrides, name)
		default:
			ordinary = append(ordinary, name)
		}
	}
	return append(ordinary, overrides...)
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

// blocks returns the top-level blocks of one type, or none if the file lacks
// the word that the caller is looking for. That spares most files the parser.
func (f *file) blocks(typ, word string) hclsyntax.Blocks {
	if !bytes.Contains(f.content, []byte(word)) || !bytes.Contains(f.content, []byte(typ)) {
		return nil
	}
	return ofType(f.allBlocks(), typ)
}

func (f *file) allBlocks() hclsyntax.Blocks {
	f.once.Do(func() {
		f.native = f.content
		if strings.HasSuffix(f.path, ".json") {
			f.native = nativeSyntax(f.content)
		}
		// After an error the parser still returns what it understood.
		parsed, _ := hclsyntax.ParseConfig(f.native, f.path, hcl.InitialPos)
		if body, ok := parsed.Body.(*hclsyntax.Body); ok {
			f.parsed = slices.DeleteFunc(body.Blocks, func(b *hclsyntax.Block) bool { return b.Body == nil })
		}
	})
	return f.parsed
}

// declarations merges the blocks of one type that have the same labels.
func (d *directory) declarations(typ, word string) []*declaration {
	var all []*declaration
	byLabels := map[string]*declaration{}
	for _, f := range d.files {
		for _, block := range f.blocks(typ, word) {
			if len(block.Labels) == 0 && typ != "locals" {
				continue
			}
			key := strings.Join(block.Labels, ".")
			if byLabels[key] == nil {
				byLabels[key] = &declaration{labels: block.Labels, arguments: map[string]hclsyntax.Expression{}}
				all = append(all, byLabels[key])
			}
			merged := byLabels[key]
			for name, attribute := range block.Body.Attributes {
				merged.arguments[name] = attribute.Expr
			}
			merged.nested = append(merged.nested, block.Body.Blocks...)
		}
	}
	return all
}

func ofType(blocks hclsyntax.Blocks, typ string) hclsyntax.Blocks {
	var found hclsyntax.Blocks
	for _, block := range blocks {
		if block.Type == typ && block.Body != nil {
			found = append(found, block)
		}
	}
	return found
}

func argument(body *hclsyntax.Body, name string) hclsyntax.Expression {
	if attribute := body.Attributes[name]; attribute != nil {
		return attribute.Expr
	}
	return nil
}

func literal(expr hcl.Expression) (string, bool) {
	if expr == nil {
		return "", false
	}
	v, diags := expr.Value(nil)
	if diags.HasErrors() || !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
		return "", false
	}
	return v.AsString(), true
}
