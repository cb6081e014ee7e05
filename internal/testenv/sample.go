package testenv

import (
	"hash/crc32"
	"os"
)

// Sampled reports whether this is `make test`, which has twelve minutes. `make test-all` and a plain `go test` run everything.
func Sampled() bool { return os.Getenv("TF_RESOURCE_TEST_SAMPLE") != "" }

// Sample returns the engines that a test runs on: all of them, or in a sampled run one.
// The test's name decides which, so each run is the same, and each engine has its share of the tests.
func Sample[E any](test string, engines []E) []E {
	if !Sampled() {
		return engines
	}
	chosen := crc32.ChecksumIEEE([]byte(test)) % uint32(len(engines))
	return engines[chosen : chosen+1]
}
