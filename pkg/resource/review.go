package resource

import (
	"encoding/json"
	"io"
	"os"

	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
)

// headingOf says in plan.md which plan it is about.
func headingOf(name, planName string, manifest *saved.Manifest) plan.Heading {
	return plan.Heading{
		EnvName: name, PlanName: planName, Root: manifest.Inputs.Root,
		Build: manifest.Build.Label(), BuildURL: manifest.Build.Link(),
	}
}

// writeReview writes the three files that are meant for reviewers.
func (d outputDir) writeReview(heading plan.Heading, manifest *saved.Manifest, writeText func(io.Writer) error) error {
	if err := d.stream("plan.txt", writeText); err != nil {
		return err
	}
	file, err := os.Open(d.path("plan.txt"))
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := plan.ReadText(file)
	if err != nil {
		return err
	}
	if err := d.write("plan.md", manifest.Summary.Markdown(heading, manifest.PlanChecks, text)); err != nil {
		return err
	}
	return d.stream("plan_summary.json", func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(manifest.Summary)
	})
}
