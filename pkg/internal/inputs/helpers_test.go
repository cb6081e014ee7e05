package inputs

import (
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/plan/plantest"
)

type fileMap = plantest.Files

func lists(t *testing.T, changes []Change, want ...string) {
	t.Helper()
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.String())
	}
	assert.Equal(t, lines, want)
}
