package resource

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
)

// savePlan is plan_only.
func (p *put) savePlan(ctx context.Context) (Response, error) {
	watch, err := p.module.Watch(p.buildDir)
	if err != nil {
		return Response{}, p.settle(ctx, backend.Incidental, err)
	}
	// Their values are in the plan, or have no part in it.
	watch.Ignore(slices.Concat(p.VarFiles, p.ImportFiles, slices.Collect(maps.Values(p.VarsFromFiles)))...)
	if p.EnvNameFile != "" {
		watch.Ignore(p.EnvNameFile)
	}

	result, err := p.plan(ctx, p.operation())
	if err := p.settle(ctx, backend.Incidental, err); err != nil {
		return Response{}, err
	}
	if err := p.guards().Check(result.summary); err != nil {
		return Response{}, err
	}

	defer p.log.Phase("Save the plan")()
	manifest := plan.Manifest{
		Action: string(p.Action), Engine: string(p.engine.Release.Kind), EngineVersion: p.engine.Release.Version.String(),
		Backend: p.store.Location(), Created: time.Now().UTC().Truncate(time.Second),
		Text: p.log.Redact(result.text), Summary: result.summary,
		Build: plan.Build{
			Team: p.env["BUILD_TEAM_NAME"], Pipeline: p.env["BUILD_PIPELINE_NAME"], Job: p.env["BUILD_JOB_NAME"],
			Name: p.env["BUILD_NAME"], ID: p.env["BUILD_ID"], URL: p.env["ATC_EXTERNAL_URL"],
		},
	}
	if manifest.Inputs, err = watch.Finish(result.summary); err != nil {
		return Response{}, err
	}
	p.warn(watch.Notices())
	envelope, err := p.pack(ctx, &manifest, result)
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

// pack completes the manifest and writes the saved plan to a file.
func (p *put) pack(ctx context.Context, manifest *plan.Manifest, result planned) (string, error) {
	file, err := os.Open(result.file)
	if err != nil {
		return "", err
	}
	defer file.Close()
	planJSON, err := os.Open(result.json)
	if err != nil {
		return "", err
	}
	defer planJSON.Close()

	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return "", err
	}
	manifest.Checksum = fmt.Sprintf("%x", hash.Sum(nil))

	// The plan itself knows best which state it saw: ours was read before the lock was taken.
	lineage, serial, ok := plan.Prior(file, size)
	if !ok || p.start != nil && p.start.Serial != serial {
		if p.start, err = p.store.Read(ctx, p.name, state.Outputs); err != nil {
			return "", err
		}
	}
	if !ok && p.start != nil {
		lineage, serial = p.start.Lineage, p.start.Serial
	}
	manifest.Lineage, manifest.Serial = lineage, serial

	envelope := p.tempFile("saved-plan.tfstate")
	return envelope, writeFile(envelope, 0o600, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		return errors.Join(plan.Encode(buffered, *manifest, io.NewSectionReader(file, 0, size), planJSON, p.PlanEncryptionKey), buffered.Flush())
	})
}
