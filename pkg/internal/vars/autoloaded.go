package vars

// AutoLoaded names the variables that are set in the var files which the engine
// loads by itself. It refuses a file that cannot be used, since nothing keeps
// the engine from loading it, even to apply a saved plan.
func AutoLoaded(buildDir, moduleDir string) ([]string, error) {
	var names []string
	faults := &report{}
	for _, from := range autoFiles(Input{BuildDir: buildDir, ModuleDir: moduleDir}, &report{}) {
		if from.err != nil {
			faults.unreadable(from.err)
		}
		for _, e := range from.entries {
			names = append(names, e.key)
		}
	}
	_, err := faults.conclude()
	return names, err
}
