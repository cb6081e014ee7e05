package module

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"terraform-resource/internal/assert"
)

func TestAnOfferIsReadOnceAndLeavesNothing(t *testing.T) {
	large := strings.Repeat("more than a pipe holds\n", 10_000)
	private := fileMap{"read.tfvars": large, "unread.tfvars.json": large}.Write(t, t.TempDir())
	dir := t.TempDir()
	withdraw, err := OfferVariables(dir, []string{filepath.Join(private, "read.tfvars"), filepath.Join(private, "unread.tfvars.json")})
	assert.Must(t, err)

	content, err := os.ReadFile(filepath.Join(dir, AutoLoadedName(0, "read.tfvars")))
	assert.Must(t, err)
	assert.Equal(t, string(content) == large, true)
	assert.Equal(t, namesIn(t, dir), []string{"~terraform_resource_001.auto.tfvars.json"})
	withdraw()
	assert.Equal(t, namesIn(t, dir), nil)
}

func TestTheOfferOfAKilledPutIsRemoved(t *testing.T) {
	dir := fileMap{"~own.auto.tfvars": ""}.Write(t, t.TempDir())
	assert.Must(t, syscall.Mkfifo(filepath.Join(dir, AutoLoadedName(0, "a.tfvars")), 0o600))
	assert.Must(t, RemoveOffers(dir))
	assert.Equal(t, namesIn(t, dir), []string{"~own.auto.tfvars"})
}

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	assert.Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
