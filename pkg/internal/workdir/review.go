package workdir

import (
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/vars"
)

// MaskSecretsOf masks the secrets among another plan's variables, which need not be this put's.
func (d *Dir) MaskSecretsOf(stored *saved.Plan) error {
	planJSON := stored.JSON()
	defer planJSON.Close()
	values, err := plan.Variables(planJSON)
	d.Log.Secret(vars.PlannedSecrets(d.module, values)...)
	return err
}
