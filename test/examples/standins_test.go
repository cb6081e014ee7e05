package examples

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// standIn is a resource type that is not ours. It refuses a key that it does not know.
type standIn interface {
	// check returns what the real one would when it is given newest, which is zero at first.
	check(source harness.Map, newest version) []version
	// get writes the files that the real one would.
	get(v version, params harness.Map, dir string)
}

type writable interface {
	// put reads from inputs what the real one would.
	put(params harness.Map, inputs string) version
}

func (p *player) standIn(kind string) standIn {
	found := map[string]standIn{"git": p.repo, "pull-request": p.pullRequests, "pool": p.pool, "time": p.clock, "s3": providerArchive{p.t}}[kind]
	if found == nil {
		p.t.Fatalf("no stand-in for a %s resource", kind)
	}
	return found
}

// clock stands in for the time resource. Its interval passes when a story says so.
type clock struct {
	t     *testing.T
	ticks int
}

func (c *clock) tick() { c.ticks++ }

func (c *clock) check(source harness.Map, _ version) []version {
	mustDecode[struct{ Interval time.Duration }](c.t, source)
	return []version{{number: c.ticks + 1}}
}

func (c *clock) get(_ version, params harness.Map, _ string) { mustDecode[struct{}](c.t, params) }

// providerArchive stands in for an s3 resource that holds one archive of a provider mirror.
type providerArchive struct{ t *testing.T }

func (a providerArchive) check(source harness.Map, _ version) []version {
	mustDecode[struct {
		Endpoint, Bucket, Regexp string
		UsePathStyle             bool   `yaml:"use_path_style"`
		AccessKeyID              string `yaml:"access_key_id"`
		SecretAccessKey          string `yaml:"secret_access_key"`
	}](a.t, source)
	return []version{{number: 1}}
}

func (a providerArchive) get(_ version, params harness.Map, dir string) {
	const provider = "registry.terraform.io/hashicorp/random/3.7.2"
	if mustDecode[struct{ Unpack bool }](a.t, params).Unpack {
		harness.Must(a.t, os.CopyFS(filepath.Join(dir, "mirror", provider), os.DirFS(testenv.Tool(a.t, "providers", provider))))
	}
}

// pool stands in for the pool resource.
type pool struct {
	t                  *testing.T
	unclaimed, claimed []lock
}

type lock struct{ name, metadata string }

func (p *pool) check(source harness.Map, _ version) []version {
	mustDecode[struct {
		URI, Branch, Pool string
		PrivateKey        string `yaml:"private_key"`
	}](p.t, source)
	return nil
}

func (p *pool) get(v version, params harness.Map, dir string) {
	mustDecode[struct{}](p.t, params)
	harness.WriteFile(p.t, filepath.Join(dir, "name"), v.lock.name+"\n")
	harness.WriteFile(p.t, filepath.Join(dir, "metadata"), v.lock.metadata)
}

func (p *pool) put(written harness.Map, inputs string) version {
	params := mustDecode[struct {
		Add, Remove string
		Acquire     bool
	}](p.t, written)
	read := func(dir string) lock {
		return lock{strings.TrimSpace(harness.ReadFile(p.t, inputs, dir, "name")), harness.ReadFile(p.t, inputs, dir, "metadata")}
	}
	var moved lock
	switch {
	case params.Add != "":
		moved = read(params.Add)
		p.unclaimed = append(p.unclaimed, moved)
	case params.Acquire && len(p.unclaimed) > 0:
		moved, p.unclaimed = p.unclaimed[0], p.unclaimed[1:]
		p.claimed = append(p.claimed, moved)
	case params.Remove != "":
		moved = read(params.Remove)
		p.claimed = slices.DeleteFunc(p.claimed, func(l lock) bool { return l.name == moved.name })
	default:
		p.t.Fatalf("the pool cannot serve %v, with %d unclaimed", written, len(p.unclaimed))
	}
	return version{lock: moved}
}
