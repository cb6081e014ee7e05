package main

import (
	"fmt"
	"os"
	"path/filepath"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

const bare = "bare engine"

// contender is a resource's directory of binaries, or the bare engine. Each has an environment of its own.
type contender struct {
	name, bin, env string
	// tmp lasts for the case, as a check container does.
	tmp string
	// variables are set for this contender alone.
	variables map[string]string
}

// contenders returns ours first.
func (b *bench) contenders() []contender {
	all := []contender{{name: "ours", bin: b.install(filepath.Join(testenv.Root(), "bin")), env: "ours"}, {name: bare, env: "bare"}}
	if dir := os.Getenv("PEER_DIR"); dir != "" {
		all = append(all, contender{name: "peer", bin: b.install(dir), env: "peer"})
	}
	for i := range all {
		all[i].tmp = b.TempDir()
	}
	if b.arrange != nil {
		return b.arrange(b, all)
	}
	return all
}

// install copies a resource's programs, as unpacking an image does. A file that the
// linker has just written can take a millisecond longer to start than a copy of it.
func (b *bench) install(dir string) string {
	installed := b.TempDir()
	harness.Must(b, os.CopyFS(installed, os.DirFS(dir)))
	return installed
}

// prepare gives a contender's environment the state of one apply, the same for all.
func (b *bench) prepare(who contender) {
	if who.env == "ours" {
		b.run(who, noOp, false)
	}
	state, _ := b.backend.Stored("ours")
	b.backend.Store(who.env, state)
}

func (b *bench) once(who contender, count bool) cost {
	if b.step == planRun {
		b.run(who, planOnly, false)
	}
	return b.run(who, b.step, count)
}

// run performs one step in a fresh directory, as a new container would.
func (b *bench) run(who contender, s step, count bool) cost {
	build, err := os.MkdirTemp(who.tmp, "build")
	harness.Must(b, err)
	defer os.RemoveAll(build)
	revision := "first"
	if s == change || s == planOnly {
		b.revision++
		revision = fmt.Sprint(b.revision)
	}
	module := filepath.Join(build, "module")
	harness.Must(b, os.Mkdir(module, 0o755))
	if s != check && s != get {
		harness.Must(b, os.WriteFile(filepath.Join(module, "main.tf"), []byte(b.module), 0o644))
	}
	if b.lock != "" {
		harness.WriteFile(b, filepath.Join(module, lockFile), b.lock)
	}
	if b.file != "" {
		harness.WriteFile(b, filepath.Join(module, "text"), b.file)
	}
	if who.name == bare {
		return b.runBare(who, s, module, revision, count)
	}

	source := harness.Map{"backend_type": b.backend.kind, "backend_config": b.backend.settings, "env_name": who.env}
	if b.storage {
		source = harness.Map{"storage": (&harness.Resource{Proxy: b.backend.proxy}).Bucket(), "env_name": who.env}
	}
	if b.enginePath {
		source["direct_read"] = false
	}
	request := harness.Map{"source": source}
	switch s {
	case check:
		if !b.newVersion {
			request["version"] = b.version(who)
		}
		return b.launch(who, build, request, count, filepath.Join(who.bin, "check"))
	case get:
		request["version"] = b.version(who)
		return b.launch(who, build, request, count, filepath.Join(who.bin, "in"), module)
	}
	params := harness.Map{"terraform_source": "module", "vars": harness.Map{"revision": revision}, "plan_only": s == planOnly, "plan_run": s == planRun}
	if b.varFile != nil {
		harness.WriteFile(b, filepath.Join(build, "vars.json"), harness.EncodeJSON(b, b.varFile))
		params["var_files"] = []string{"vars.json"}
	}
	request["params"] = params
	return b.launch(who, build, request, count, filepath.Join(who.bin, "out"), build)
}

// version names the state that a contender's environment has.
func (b *bench) version(who contender) harness.Map {
	stored, _ := b.backend.Stored(who.env)
	state := harness.DecodeJSON[struct {
		Serial  int
		Lineage string
	}](b, string(stored))
	return harness.Map{"env_name": who.env, "serial": fmt.Sprint(state.Serial), "lineage": state.Lineage}
}

// runBare runs the fewest engine commands that do the step's work. Its plan stays on disk.
func (b *bench) runBare(who contender, s step, module, revision string, count bool) cost {
	block := harness.Map{"terraform": harness.Map{"backend": harness.Map{b.backend.kind: b.backend.settings}}}
	harness.WriteFile(b, filepath.Join(module, "backend.tf.json"), harness.EncodeJSON(b, block))
	plan := filepath.Join(who.tmp, "tfplan")
	apply := "terraform apply -auto-approve -var revision=" + revision
	script := map[step]string{
		check: "terraform state pull", get: "terraform output -json", noOp: apply, change: apply,
		planOnly: fmt.Sprintf("terraform plan -var revision=%s -out=%s && terraform show -json %[2]s", revision, plan),
		planRun:  "terraform apply " + plan,
	}[s]
	return b.launch(who, module, nil, count, "/bin/sh", "-c", "export TF_WORKSPACE="+who.env+" TF_INPUT=0 && terraform init && "+script)
}
