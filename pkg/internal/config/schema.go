package config

import (
	"encoding/json"
)

// schema is a JSON Schema.
type schema map[string]any

// pipelineVariable is allowed wherever a value is: editors see ((this)) before Concourse fills it in.
const pipelineVariable = `\(\(.+\)\)`

func either(choices ...schema) schema {
	return schema{"anyOf": append(choices, schema{"type": []string{"string", "null"}, "pattern": "^$|" + pipelineVariable})}
}

func scalarSchema() schema { return schema{"type": []string{"string", "number", "boolean", "null"}} }

func flagSchema() schema {
	return either(schema{"type": "boolean"}, schema{"enum": []string{"true", "false", "yes", "no", "on", "off"}})
}

func countSchema() schema {
	return either(schema{"type": []string{"integer", "string"}, "minimum": 0, "pattern": `^[0-9]+$`})
}

func durationSchema() schema {
	return either(schema{"type": []string{"number", "string"}, "minimum": 0, "pattern": `^([0-9.]+(ns|us|ms|s|m|h)?)+$`})
}

func enumSchema(names []string) schema { return either(schema{"enum": names}) }

func listSchema(item schema) schema { return either(schema{"type": "array", "items": item}, item) }

func mapSchema(entry schema) schema {
	if entry == nil {
		return either(schema{"type": "object"})
	}
	return either(schema{"type": "object", "additionalProperties": entry})
}

func recordSchema(known []key, where place) schema {
	properties, needed := schema{}, []string{}
	for _, k := range known {
		if k.place&where == 0 {
			continue
		}
		property := k.value.schema()
		property["description"] = k.doc
		if raw := json.RawMessage(k.byDefault); json.Valid(raw) {
			property["default"] = raw
		}
		properties[k.name] = property
		if k.traits&required != 0 {
			needed = append(needed, k.name)
		}
	}
	return either(schema{"type": "object", "properties": properties, "required": needed, "additionalProperties": false})
}

func allKeys() []key {
	s := &Settings{}
	return keys(s, rawMap(&s.SourceVars))
}

// Schema returns the JSON Schema of source, a put's params and get_params.
func Schema() ([]byte, error) {
	definitions, sections := schema{}, schema{}
	for name, where := range map[string]place{"source": inSource, "params": inPut, "get_params": inGet} {
		section := recordSchema(allKeys(), where)
		properties := section["anyOf"].([]schema)[0]["properties"].(schema)
		for key, property := range properties {
			definitions[key], properties[key] = property, schema{"$ref": "#/$defs/" + key}
		}
		sections[name] = section
	}
	text, err := json.MarshalIndent(schema{
		"$schema":    "https://json-schema.org/draft/2020-12/schema",
		"title":      "terraform-resource",
		"type":       "object",
		"properties": sections,
		"$defs":      definitions,
	}, "", "  ")
	return append(text, '\n'), err
}
