package module

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Directory is the configuration of one module. Its Path has no links in it.
type Directory struct {
	Path  string
	Files []File
	// unreadable says that a file which the engine loads is missing from Files.
	unreadable bool
}

// File is one configuration file, as it was when its directory was loaded.
type File struct {
	Path    string
	Content []byte
	// parse does its work once. After an error it still returns the blocks that it understood.
	parse func() ([]*Block, hcl.Diagnostics)
}

// Block is a block in either syntax. File and Line say where it starts.
type Block struct {
	Type      string
	Labels    []string
	Arguments map[string]Argument
	Blocks    []*Block
	File      string
	Line      int
}

// Argument is an expression in native syntax, with the text that its ranges refer to.
type Argument struct {
	Expr   hclsyntax.Expression
	Source []byte
}

// Address is the type and the labels of the block, such as "data.archive_file.app".
func (b *Block) Address() string { return strings.Join(append([]string{b.Type}, b.Labels...), ".") }

// Name is the label of a block that has one, such as a variable.
func (b *Block) Name() string { return strings.Join(b.Labels, ".") }

// Expr returns the expression of an argument, or nil if the block does not set it.
func (b *Block) Expr(name string) hclsyntax.Expression { return b.Arguments[name].Expr }

func readDirectory(path string, dialect Dialect) *Directory {
	dir := &Directory{Path: path}
	for _, name := range Files(path, dialect) {
		name = filepath.Join(path, name)
		content, err := os.ReadFile(name)
		if err != nil {
			dir.unreadable = true
			continue
		}
		parse := sync.OnceValues(func() ([]*Block, hcl.Diagnostics) { return parseFile(name, content) })
		dir.Files = append(dir.Files, File{Path: name, Content: content, parse: parse})
	}
	return dir
}

func parseFile(path string, content []byte) ([]*Block, hcl.Diagnostics) {
	if strings.HasSuffix(path, ".json") {
		return parseJSON(path, content)
	}
	file, diags := hclsyntax.ParseConfig(content, path, hcl.InitialPos)
	return nativeBlocks(file.Body.(*hclsyntax.Body), content), diags
}

func nativeBlocks(body *hclsyntax.Body, source []byte) []*Block {
	var blocks []*Block
	for _, parsed := range body.Blocks {
		if parsed.Body == nil {
			continue // the parser gave up on it
		}
		block := newBlock(parsed.AsHCLBlock())
		block.Blocks = nativeBlocks(parsed.Body, source)
		for name, attribute := range parsed.Body.Attributes {
			block.Arguments[name] = Argument{attribute.Expr, source}
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func newBlock(header *hcl.Block) *Block {
	at := header.DefRange
	return &Block{Type: header.Type, Labels: header.Labels, Arguments: map[string]Argument{}, File: at.Filename, Line: at.Start.Line}
}

// Blocks returns the top-level blocks of the files that hold word. Parsing is
// most of the cost of loading, and a rare word spares most files the parser.
func (d *Directory) Blocks(word string) []*Block {
	var all []*Block
	for _, file := range d.Files {
		if bytes.Contains(file.Content, []byte(word)) {
			blocks, _ := file.parse()
			all = append(all, blocks...)
		}
	}
	return all
}

// find returns the top-level blocks of one type.
func (d *Directory) find(typ string) []*Block { return ofType(d.Blocks(typ), typ) }

// settings returns the blocks of one type that stand inside `terraform` blocks.
func (d *Directory) settings(typ string) []*Block {
	var found []*Block
	for _, terraform := range ofType(d.Blocks(typ), "terraform") {
		found = append(found, ofType(terraform.Blocks, typ)...)
	}
	return found
}

func ofType(blocks []*Block, typ string) []*Block {
	var found []*Block
	for _, block := range blocks {
		if block.Type == typ {
			found = append(found, block)
		}
	}
	return found
}

// Merge applies overrides: it returns one block for each address, with the last
// value of each argument and with the nested blocks of all.
func Merge(blocks []*Block) []*Block {
	var all []*Block
	byAddress := map[string]*Block{}
	for _, block := range blocks {
		merged := byAddress[block.Address()]
		if merged == nil {
			merged = &Block{Type: block.Type, Labels: block.Labels, Arguments: map[string]Argument{}}
			byAddress[block.Address()] = merged
			all = append(all, merged)
		}
		maps.Copy(merged.Arguments, block.Arguments)
		merged.Blocks = append(merged.Blocks, block.Blocks...)
	}
	return all
}

// literal returns the value of an expression that is a constant string.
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
