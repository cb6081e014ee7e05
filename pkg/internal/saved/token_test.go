package saved

import (
	"testing"
	"time"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/plan/plantest"
)

// sampleWithTokens is what testdata/format-1-tokens.tfstate holds. That file is never written again.
func sampleWithTokens() Manifest {
	m := sample()
	m.Tokens = []Token{{Setting: "backend_config.oidc_token", Expiry: time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)}, {Setting: "backend_config.token"}}
	return m
}

func TestTokensStillOpen(t *testing.T) {
	assert.Equal(t, *open(t, plantest.Read(t, "testdata/format-1-tokens.tfstate"), "").Manifest, sampleWithTokens())
}
