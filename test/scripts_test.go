// Package test drives the three binaries from end to end, with real engines,
// providers and servers. Package harness describes the commands of the scripts.
package test

import (
	"testing"

	"terraform-resource/test/harness"
)

func TestCore(t *testing.T)          { harness.Scripts(t, "scripts/core", nil) }
func TestLegacy(t *testing.T)        { harness.Scripts(t, "scripts/legacy", nil) }
func TestCompatibility(t *testing.T) { harness.Scripts(t, "scripts/compat", nil) }
func TestDiagnosis(t *testing.T)     { harness.Scripts(t, "scripts/diagnosis", nil) }
func TestSafety(t *testing.T)        { harness.Scripts(t, "scripts/safety", nil) }
func TestSecrets(t *testing.T)       { harness.Scripts(t, "scripts/secrets", nil) }

func TestStorage(t *testing.T) {
	harness.Scripts(t, "scripts/storage", map[string]harness.Command{"fill": fill, "headers": headers})
}

func TestEngines(t *testing.T) {
	harness.Scripts(t, "scripts/engines", map[string]harness.Command{"releases": releases, "mirror": mirror})
}
