// Package test drives the three binaries from end to end, with real engines,
// providers and servers. Package harness describes the commands of the scripts.
package test

import (
	"testing"

	"terraform-resource/test/harness"
)

func TestCore(t *testing.T)   { harness.Scripts(t, "scripts/core", nil) }
func TestLegacy(t *testing.T) { harness.Scripts(t, "scripts/legacy", nil) }
