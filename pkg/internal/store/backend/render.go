package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/config"
)

// block returns the HCL that names the backend. It holds no secret.
func (d Definition) block() string {
	file := hclwrite.NewEmptyFile()
	terraform := file.Body().AppendNewBlock("terraform", nil).Body()
	if !d.traits().cloudBlock {
		terraform.AppendNewBlock("backend", []string{d.Type})
		return string(file.Bytes())
	}
	render(terraform.AppendNewBlock("cloud", nil).Body(), d.settingsWithoutToken(), config.NestedBlocks[d.Type])
	return string(file.Bytes())
}

// jsonBlock is block on one line, for a command to paste.
func (d Definition) jsonBlock() string {
	if !d.traits().cloudBlock {
		return fmt.Sprintf(`{"terraform":{"backend":{%q:{}}}}`, d.Type)
	}
	settings, _ := json.Marshal(d.settingsWithoutToken()) // they were decoded from JSON
	return fmt.Sprintf(`{"terraform":{"cloud":%s}}`, settings)
}

// writeSettings writes the file for -backend-config into dir, if one is needed.
// It is HCL because in JSON one engine expands ${...} and another does not.
func (d Definition) writeSettings(dir string) (string, error) {
	if d.traits().cloudBlock || len(d.Settings) == 0 {
		return "", nil
	}
	settings := hclwrite.NewEmptyFile()
	render(settings.Body(), d.Settings, config.NestedBlocks[d.Type])
	return files.WriteTemp(dir, "backend_config-*.hcl", settings.Bytes())
}

// render writes settings whose names validation has seen to be identifiers.
func render(body *hclwrite.Body, settings map[string]json.RawMessage, blocks []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		var value ctyjson.SimpleJSONValue
		if block := config.Block(settings[name]); block != nil && slices.Contains(blocks, name) {
			render(body.AppendNewBlock(name, nil).Body(), block, nil)
		} else if json.Unmarshal(settings[name], &value) == nil && !value.IsNull() {
			body.SetAttributeValue(name, value.Value)
		}
	}
}
