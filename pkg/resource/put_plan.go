package resource

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
)

// savePlan is plan_only.
func (p *put) savePlan(ctx context.Context) (Response, error) {
	watch, err := inputs.Watch(p.module, p.buildDir, p.notInputs())
	if err != nil {
		return Response{}, p.settle(ctx, backend.Incidental, err)
	}

	op := p.operation()
	op.TextFile = p.tempFile("tfplan.txt")
	result, err := p.plan(ctx, op)
	if err := p.settle(ctx, backend.Incidental, err); err != nil {
		return Response{}, err
	}
	if err := p.guards().Check(result.summary); err != nil {
		return Response{}, err
	}
	if result.summary.HasChanges && p.engine.FailsOnChanges() {
		return Response{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the plan for %q has changes: %s", p.name, result.summary.Counts()),
			Advice:  "-detailed-exitcode in `env.TF_CLI_ARGS_plan` makes that a failure, so the plan was not saved.",
		}
	}

	defer p.log.Phase("Save the plan")()
	manifest := saved.Manifest{
		Action: string(p.Action), Engine: string(p.engine.Release.Kind), EngineVersion: p.engine.Release.Version.String(),
		Backend: p.store.Location(), Created: time.Now().UTC().Truncate(time.Second),
		Targets: p.Targets, Summary: result.summary,
		Build: saved.Build{
			Team: p.env["BUILD_TEAM_NAME"], Pipeline: p.env["BUILD_PIPELINE_NAME"], Job: p.env["BUILD_JOB_NAME"],
			Name: p.env["BUILD_NAME"], ID: p.env["BUILD_ID"], URL: p.env["ATC_EXTERNAL_URL"],
		},
	}
	var notices []string
	if manifest.Inputs, notices, err = watch.Finish(result.summary); err != nil {
		return Response{}, err
	}
	p.warn(notices)
	envelope, err := p.pack(ctx, &manifest, result, op.TextFile)
	if err != nil {
		return Response{}, err
	}
	if err := p.store.SavePlan(ctx, p.name, envelope); err != nil {
		return Response{}, err
	}

	p.effect = "No resource was changed. The plan is saved."
	p.success = verdict("Saved the plan for", p.name, result.summary.Counts())
	version := Version{EnvName: p.name, PlanOnly: "true", PlanChecksum: manifest.Checksum}
	if p.Storage != nil {
		version.LastModified = timestamp(manifest.Created)
	}
	return Response{Version: version, Metadata: p.metadata(p.start, manifest.EngineVersion, result.summary.Counts())}, nil
}

// notInputs lists the files that the pipeline names for its own ends. A
// variable's value is in the plan, and a key file may rotate between jobs.
func (p *put) notInputs() []string {
	paths := slices.Concat(p.VarFiles, p.ImportFiles, slices.Collect(maps.Values(p.VarsFromFiles)))
	if p.EnvNameFile != "" {
		paths = append(paths, p.EnvNameFile)
	}
	// The engine reads these, so they start at the module.
	var named []string
	for name, value := range p.Env {
		if !strings.HasPrefix(name, "TF_VAR_") {
			named = append(named, filepath.SplitList(value)...)
		}
	}
	for _, raw := range p.BackendConfig {
		var value string
		if json.Unmarshal(raw, &value) == nil {
			named = append(named, value)
		}
	}
	for _, path := range named {
		path = config.Resolve(p.around.ModuleDir, path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

// pack completes the manifest and writes the saved plan to a file.
func (p *put) pack(ctx context.Context, manifest *saved.Manifest, result planned, textFile string) (string, error) {
	file, err := p.openSource(result.file)
	if err != nil {
		return "", err
	}
	planJSON, err := p.openSource(result.json)
	if err != nil {
		return "", err
	}
	text, err := p.redacted(textFile)
	if err != nil {
		return "", err
	}

	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	manifest.Checksum = fmt.Sprintf("%x", hash.Sum(nil))
	if manifest.Lineage, manifest.Serial, err = p.plannedState(ctx, file); err != nil {
		return "", err
	}

	encode := func(w io.Writer) error {
		forms := saved.Forms{File: io.NewSectionReader(file, 0, file.Size()), JSON: planJSON, Text: text}
		return saved.Encode(w, *manifest, forms, p.PlanEncryptionKey)
	}
	envelope := p.tempFile("saved-plan.tfstate")
	if p.Storage != nil && p.PlanEncryptionKey == "" {
		return envelope, writeFile(envelope, 0o600, func(w io.Writer) error { return saved.Enclose(w, file, encode) })
	}
	return envelope, writeFile(envelope, 0o600, encode)
}

// redacted returns a file's text as the log would show it.
func (p *put) redacted(path string) (saved.Source, error) {
	text, err := p.openSource(path)
	if err != nil {
		return nil, err
	}
	path += ".redacted"
	if err := writeFile(path, 0o600, func(w io.Writer) error { return p.log.Copy(w, text) }); err != nil {
		return nil, err
	}
	return p.openSource(path)
}

// plannedState asks the plan itself which state it saw: ours was read before the lock was taken.
func (p *put) plannedState(ctx context.Context, file saved.Source) (lineage string, serial uint64, err error) {
	lineage, serial, ok := saved.Prior(file, file.Size())
	if !ok || p.start != nil && p.start.Serial != serial {
		if p.start, err = p.store.Read(ctx, p.name, state.Outputs); err != nil {
			return "", 0, err
		}
	}
	if !ok && p.start != nil {
		return p.start.Lineage, p.start.Serial, nil
	}
	return lineage, serial, nil
}
