package vars

import (
	"encoding/json"
	"fmt"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
)

// ReadBackendFile returns the settings in one of `backend_config_files`.
func ReadBackendFile(buildDir, path string) (map[string]json.RawMessage, error) {
	settings, err := readSettings(buildDir, path)
	if err != nil {
		return nil, &diagnose.Problem{
			Summary: "cannot use `backend_config_files`",
			Details: []string{err.Error()},
			Advice:  "Each file has lines such as `key = \"prod.tfstate\"`, or is a JSON object if its name ends in .json.",
			Err:     err,
		}
	}
	return settings, nil
}

func readSettings(buildDir, path string) (map[string]json.RawMessage, error) {
	typed, err := readText(buildDir, path)
	text := unixLines(typed)
	if err == nil {
		err = checkHCLText(text)
	}
	if err != nil {
		return nil, inFile("backend_config_files", path, err)
	}
	settings, err := module.ParseSettings(path, []byte(text))
	if err == nil && len(settings) == 0 { // the put would go on with the state that the file was meant to move it from
		return nil, fmt.Errorf("%s holds no settings; fill it in, or take it out of the list", path)
	}
	return settings, err
}
