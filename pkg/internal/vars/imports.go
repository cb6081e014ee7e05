package vars

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// ReadImports reads `import_files`, of which later ones win. The result is
// sorted by address.
func ReadImports(buildDir string, paths []string) ([]state.Import, error) {
	ids := map[string]string{}
	var faults []error
	for _, path := range paths {
		for _, err := range readImportFile(buildDir, path, ids) {
			faults = append(faults, inFile("import_files", path, err))
		}
	}
	if len(faults) > 0 {
		err := errors.Join(faults...)
		return nil, &diagnose.Problem{
			Summary: "`import_files` has " + counted(len(faults), "problem"),
			Details: abridged(strings.Split(err.Error(), "\n")),
			Advice:  "Each file is a YAML or JSON map from resource address to id, such as `aws_vpc.main: vpc-0a1b2c`.",
			Err:     err,
		}
	}
	var imports []state.Import
	for _, address := range slices.Sorted(maps.Keys(ids)) {
		imports = append(imports, state.Import{Address: address, ID: ids[address]})
	}
	return imports, nil
}

// readImportFile adds the entries of one file to ids, and returns its faults.
func readImportFile(buildDir, path string, ids map[string]string) []error {
	text, err := readText(buildDir, path)
	if err != nil {
		return []error{err}
	}
	entries, err := parseMap(unixLines(text))
	if err != nil {
		return []error{err}
	}
	// Two spellings of one address count as a repeated key.
	var faults []error
	spellings := map[string]entry{}
	for _, e := range entries {
		id := e.value
		address, err := state.NormalAddress(e.key)
		if other, found := spellings[address]; found {
			e.earlier = append(e.earlier, other)
		}
		spellings[address] = e
		switch {
		case err != nil || !strings.Contains(address, "."):
			faults = append(faults, errorAt(e.line, "the key is not a resource address"))
		case id.isCollection():
			faults = append(faults, errorAt(e.line, "the id of `%s` is %s, expected a string", address, id.kind))
		case id.kind == kindNull || strings.TrimSpace(id.text) == "":
			faults = append(faults, errorAt(e.line, "`%s` has no id", address))
		case slices.ContainsFunc(e.earlier, func(earlier entry) bool { return earlier.value.text != id.text }):
			faults = append(faults, errorAt(e.line, "`%s` %s, with different ids", address, repetition(e)))
		default:
			ids[address] = id.text
		}
	}
	return faults
}
