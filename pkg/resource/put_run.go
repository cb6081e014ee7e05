package resource

import (
	"cmp"
	"context"
	"fmt"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/toolchain"
)

// savedPlan is a plan that plan_run has unpacked.
type savedPlan struct {
	saved.Manifest
	stored *saved.Plan
	file   string
	// foreign marks a plan of the predecessor, whose manifest holds only what the plan file tells.
	foreign bool
	// guarded is set once the guards have seen it.
	guarded bool
}

// runSavedPlan is plan_run.
func (p *put) runSavedPlan(ctx context.Context) (Response, error) {
	var saved savedPlan
	err := p.phase("Verify the plan", func() (err error) {
		if saved, err = p.unpack(ctx); err != nil {
			return err
		}
		return p.verify(ctx, saved)
	})
	if err != nil {
		return Response{}, err
	}
	if err := p.initForPlan(ctx, saved); err != nil {
		return Response{}, p.settle(ctx, backend.Incidental, err)
	}

	op := p.operation()
	op.VarFiles = p.againFiles
	if saved.foreign {
		op.StateFile = p.target.StateFile
	}
	done := p.log.Phase("Apply the plan")
	counts, err := p.engine.ApplyPlan(ctx, op, saved.file)
	done()
	return p.finish(ctx, counts, err)
}

func (p *put) unpack(ctx context.Context) (savedPlan, error) {
	// The plan names its engine, but the module may hold the key that opens it.
	if p.Engine != string(toolchain.Terraform) {
		if m := p.loadModule(toolchain.OpenTofu); m.Encryption() != nil {
			p.module, p.around.Engines = m, p.readingEngines(toolchain.OpenTofu)
			if err := p.prepareEarlyVariables(toolchain.OpenTofu); err != nil {
				return savedPlan{}, err
			}
		}
	}
	stored, err := p.loadPlan(ctx, p.store)
	if err != nil {
		return savedPlan{}, err
	}
	if stored == nil {
		return savedPlan{}, &diagnose.Problem{
			Summary: fmt.Sprintf("there is no saved plan for %q", p.name),
			Advice:  "Run a put with `plan_only: true` first. Any successful apply or destroy removes the plan.",
		}
	}
	if err := p.verifyChecksum(stored.Checksum); err != nil {
		return savedPlan{}, err
	}
	if p.PlanEncryptionKey != "" && !stored.Encrypted {
		p.log.Warnf("this plan was saved without `plan_encryption_key`.")
	}

	saved := savedPlan{stored: stored, file: p.tempFile("saved.tfplan"), foreign: stored.Manifest == nil}
	if err := writeFile(saved.file, 0o600, stored.WritePlan); err != nil {
		return saved, err
	}
	if saved.foreign {
		p.log.Printf("Plan %.12s was saved by the predecessor, so its inputs and backend cannot be verified.", stored.Checksum)
		if saved.Manifest, err = p.describeForeign(saved.file); err != nil {
			return saved, err
		}
	} else {
		saved.Manifest = *stored.Manifest
		p.log.Printf("Plan %.12s was made by %s at %s: %s.", stored.Checksum, describeBuild(saved.Build), timestamp(saved.Created), saved.Summary.Counts())
	}
	saved.guarded = !p.guards().Active()
	if saved.guarded || !stored.HasJSON() {
		return saved, nil
	}
	summary, err := summarizeStored(stored)
	if err != nil {
		return saved, err
	}
	saved.guarded = true
	return saved, p.guards().Check(summary)
}

func (p *put) describeForeign(path string) (saved.Manifest, error) {
	file, err := p.openSource(path)
	if err != nil {
		return saved.Manifest{}, err
	}
	// The predecessor plans an apply, whatever action it is given, unless TF_CLI_ARGS_plan says otherwise.
	m := saved.Manifest{Action: string(config.Apply), Engine: cmp.Or(p.Engine, string(toolchain.Terraform))}
	if saved.IsDestroy(file, file.Size()) && p.Action == config.Destroy {
		m.Action = string(config.Destroy)
	}
	m.EngineVersion, _ = saved.EngineVersion(file, file.Size())
	m.Lineage, m.Serial, _ = saved.Prior(file, file.Size())
	return m, nil
}

func describeBuild(b saved.Build) string {
	switch {
	case b.Job != "":
		return fmt.Sprintf("build %s/%s/%s #%s", b.Team, b.Pipeline, b.Job, b.Name)
	case b.ID != "":
		return "build " + b.ID
	}
	return "a put outside Concourse"
}

func (p *put) initForPlan(ctx context.Context, saved savedPlan) error {
	if err := p.init(ctx); err != nil {
		return err
	}
	if !saved.guarded {
		summary, err := p.summarize(ctx, saved.file, p.tempFile("saved.json"))
		if err != nil {
			return err
		}
		return p.guards().Check(summary)
	}
	if saved.foreign {
		return nil
	}
	// Again, since init empties the directories of the modules that it downloads.
	return inputs.RestoreGenerated(p.buildDir, p.around.ModuleDir, saved.Inputs)
}
