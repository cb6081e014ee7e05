package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/resource"
)

// Check runs check. A zero version stands for none.
func (r *Resource) Check(version resource.Version) *Result {
	r.T.Helper()
	return r.StartCheck(version).Wait()
}

// StartCheck is Check without waiting.
func (r *Resource) StartCheck(version resource.Version) *Run {
	r.T.Helper()
	return r.Start("check", r.Request(nil, version), "")
}

// MustCheck demands that a check with no version answers exactly these.
func (r *Resource) MustCheck(want ...resource.Version) *Result {
	r.T.Helper()
	result := r.Check(resource.Version{}).Succeeds()
	if !slices.Equal(result.Versions, want) {
		r.T.Fatalf("check answered %+v, want %+v\n%s", result.Versions, want, result.Log)
	}
	return result
}

// Get runs in, which fills dir.
func (r *Resource) Get(version resource.Version, params Map, dir string) *Result {
	r.T.Helper()
	Must(r.T, os.MkdirAll(dir, 0o755))
	return r.Start("in", r.Request(params, version), dir).Wait()
}

// MustGet demands that a get into a new directory delivers the version.
func (r *Resource) MustGet(version resource.Version) *Result {
	r.T.Helper()
	result := r.Get(version, nil, r.T.TempDir()).Succeeds()
	if result.Version != version {
		r.T.Fatalf("get answered %+v, want %+v\n%s", result.Version, version, result.Log)
	}
	return result
}

// Put runs out on a fresh copy of the inputs.
func (r *Resource) Put(params Map) *Result {
	r.T.Helper()
	return r.StartPut(params).Wait()
}

// MustPut demands that a put succeeds.
func (r *Resource) MustPut(params Map) *Result {
	r.T.Helper()
	return r.Put(params).Succeeds()
}

// StartPut is Put without waiting.
func (r *Resource) StartPut(params Map) *Run {
	r.T.Helper()
	if r.Params != nil {
		params = With(params, r.Params)
	}
	return r.Start("out", r.Request(params, resource.Version{}), r.BuildDir())
}

// BuildDir returns a fresh copy of the inputs. It leaves out hidden entries at
// the top, since testscript keeps its temporary directory there.
func (r *Resource) BuildDir() string {
	r.T.Helper()
	build := r.T.TempDir()
	entries, err := os.ReadDir(r.Inputs)
	Must(r.T, err)
	var inputs []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			inputs = append(inputs, filepath.Join(r.Inputs, entry.Name()))
		}
	}
	if len(inputs) > 0 {
		Must(r.T, exec.Command("cp", append([]string{"-a", "-t", build}, inputs...)...).Run())
	}
	return build
}

// Request returns the JSON that Concourse would send. A zero version stands for none.
func (r *Resource) Request(params Map, version resource.Version) []byte {
	request := Map{"source": r.Source, "params": params}
	if r.Plant {
		request["source"] = planted(r.Source, params)
	}
	if version != (resource.Version{}) {
		request["version"] = version
	}
	return []byte(EncodeJSON(r.T, request))
}
