package vars

// AutoLoaded names the variables that are set in the var files which the engine loads by itself.
func AutoLoaded(buildDir, moduleDir string) []string {
	var names []string
	for _, from := range autoFiles(Input{BuildDir: buildDir, ModuleDir: moduleDir}, &report{}) {
		for _, e := range from.entries {
			names = append(names, e.key)
		}
	}
	return names
}
