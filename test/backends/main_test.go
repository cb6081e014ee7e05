package backends

import (
	"testing"

	"terraform-resource/internal/testenv"
)

func TestMain(m *testing.M) {
	defer testenv.StopShared()
	m.Run()
}
