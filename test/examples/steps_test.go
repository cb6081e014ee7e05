package examples

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func (b *build) get(name string, v version, written harness.Map) outcome {
	declared := b.pipeline.resource(name)
	dir := b.t.TempDir()
	if declared.Type != "terraform" {
		b.standIn(declared.Type).get(v, fillMap(written, b.lookUp), dir)
	} else if !b.runIn(declared, v, written, dir) {
		return failed
	}
	b.artifacts[name] = dir
	return succeeded
}

func (b *build) put(s step) outcome {
	var made version
	if declared := b.pipeline.resource(s.Put); declared.Type == "terraform" {
		result := b.startOut(s).Wait()
		b.log += result.Log
		if !result.OK {
			return failed
		}
		made = version{terraform: result.Version}
	} else {
		target, ok := b.standIn(declared.Type).(writable)
		if !ok {
			b.t.Fatalf("no stand-in for a put to a %s resource", declared.Type)
		}
		made = target.put(fillMap(s.Params, b.lookUp), b.mountDetected(s.Params))
	}
	b.outputs[s.Put] = made
	b.pipeline.save(s.Put, made)
	// The new version can start other jobs before this build has passed.
	b.schedule()
	if s.NoGet {
		return succeeded
	}
	return b.get(s.Put, made, s.GetParams)
}

// mountDetected mounts the inputs of a put. Concourse 8 looks for their names in params, before it fills in variables.
func (b *build) mountDetected(params harness.Map) string {
	return b.mount(slices.DeleteFunc(firstPathElements(params), func(name string) bool { return b.artifacts[name] == "" }))
}

func firstPathElements(params any) (names []string) {
	switch value := params.(type) {
	case string:
		parts := slices.DeleteFunc(strings.Split(value, "/"), func(part string) bool { return part == "." || part == ".." })
		return parts[:min(1, len(parts))]
	case harness.Map:
		return firstPathElements(slices.Collect(maps.Values(value)))
	case []any:
		for _, item := range value {
			names = append(names, firstPathElements(item)...)
		}
	}
	return names
}

// task runs a script with this machine's programs, and is held to the harness's rules on secrets and other machines.
func (b *build) task(config task) outcome {
	b.pull(config.ImageResource)
	var inputs []string
	for _, input := range config.Inputs {
		inputs = append(inputs, input.Name)
	}
	dir := b.mount(inputs)
	for _, output := range config.Outputs {
		b.artifacts[output.Name] = filepath.Join(dir, output.Name)
		harness.Must(b.t, os.MkdirAll(b.artifacts[output.Name], 0o755))
	}
	environ := maps.Clone(b.worker.Env)
	environ["TMPDIR"] = harness.ShortTempDir(b.t)
	for name, value := range config.Params {
		environ[name] = fmt.Sprint(fill(value, b.lookUp))
	}

	cmd := exec.Command(config.Run.Path, config.Run.Args...)
	cmd.Dir, cmd.Env = dir, testenv.Environ(environ)
	output, err := cmd.CombinedOutput()
	log := string(output)
	harness.Must(b.t, b.worker.Leaks(log))
	for _, value := range b.masked {
		log = strings.ReplaceAll(log, value, "((redacted))")
	}
	b.log += log
	if err != nil {
		b.log += err.Error() + "\n"
		return failed
	}
	return succeeded
}

func (b *build) loadVar(s step) outcome {
	text := strings.TrimSpace(b.read(s.File))
	b.locals[s.LoadVar] = text
	if filepath.Ext(s.File) == ".json" {
		b.locals[s.LoadVar] = harness.DecodeJSON[any](b.t, text)
	}
	if !s.Reveal {
		b.masked = append(b.masked, text)
	}
	return succeeded
}

func (b *build) across(s step) outcome {
	across := s.Across[0]
	s.Across = nil
	defer delete(b.locals, across.Var)
	for _, value := range across.Values {
		b.locals[across.Var] = value
		if result := b.runWithoutHooks(s); result != succeeded {
			return result
		}
	}
	return succeeded
}

func (b *build) setPipeline(s step) outcome {
	instance := fillMap(s.InstanceVars, b.lookUp)
	given := harness.With(instance, fillMap(s.Vars, b.lookUp))
	// These values become part of the new pipeline's text, which every viewer can read.
	harness.Must(b.t, b.worker.Leaks(fmt.Sprint(given)))
	name := s.SetPipeline
	for _, key := range slices.Sorted(maps.Keys(instance)) {
		name += fmt.Sprintf("/%s:%v", key, instance[key])
	}
	b.set(name, b.read(s.File), given).setBy = b
	return succeeded
}
