package test

import (
	"testing"

	"terraform-resource/test/harness"
)

func TestReleases(t *testing.T) { harness.Scripts(t, "scripts/releases", nil) }
