package config

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Reference returns the tables of docs/reference.md.
func Reference() string {
	var tables, records strings.Builder
	var current group
	for _, k := range allKeys() {
		if k.group != current {
			current = k.group
			fmt.Fprintf(&tables, "\n### %s\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", current)
		}
		byDefault, doc := k.byDefault, k.doc
		if json.Valid([]byte(byDefault)) {
			byDefault = "`" + strings.Trim(byDefault, `"`) + "`"
		}
		if k.place != anywhere {
			doc += fmt.Sprintf(" Under %s only.", k.place)
		}
		fmt.Fprintf(&tables, "| `%s` | %s | %s | %s |\n", k.name, k.value.name, byDefault, doc)

		if k.value.members == nil || k.name == "migrated_from_storage" { // the same keys as storage
			continue
		}
		fmt.Fprintf(&records, "\n### Inside `%s`\n\n| Key | Type | Meaning |\n|---|---|---|\n", k.name)
		for _, m := range k.value.members() {
			if m.traits&required != 0 {
				m.doc += " Required."
			}
			fmt.Fprintf(&records, "| `%s` | %s | %s |\n", m.name, m.value.name, m.doc)
		}
	}
	return tables.String() + records.String()
}
