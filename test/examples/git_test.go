package examples

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// files maps paths in the repository to their content.
type files map[string]string

func (f files) with(changes files) files {
	changed := files{}
	maps.Copy(changed, f)
	maps.Copy(changed, changes)
	return changed
}

// touch reports whether a file is at or below one of the paths. Without paths, every file counts.
func (f files) touch(paths []string) bool {
	for name := range f {
		covers := func(path string) bool { return strings.HasPrefix(name+"/", strings.TrimSuffix(path, "/")+"/") }
		if len(paths) == 0 || slices.ContainsFunc(paths, covers) {
			return true
		}
	}
	return false
}

func (f files) writeTo(t *testing.T, dir string) {
	for name, content := range f {
		harness.WriteFile(t, filepath.Join(dir, name), content)
	}
}

// repository stands in for the git resource. Its only branch is main, whose first commit holds examples/.
type repository struct {
	t       *testing.T
	commits []*commit
}

type commit struct {
	ref           string
	tree, changes files
}

func newRepository(t *testing.T) *repository {
	examples := files{}
	harness.Must(t, fs.WalkDir(os.DirFS(testenv.Root()), "examples", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			examples[path] = harness.ReadFile(t, testenv.Root(), path)
		}
		return err
	}))
	return &repository{t: t, commits: []*commit{{ref: "commit-0", tree: examples, changes: examples}}}
}

func (r *repository) head() *commit { return r.commits[len(r.commits)-1] }

func (r *repository) at(ref string) *commit {
	return find(r.t, "commit "+ref, r.commits, func(c *commit) bool { return c.ref == ref })
}

func (r *repository) push(changes files) {
	r.commits = append(r.commits, &commit{ref: fmt.Sprint("commit-", len(r.commits)), tree: r.head().tree.with(changes), changes: changes})
}

// edit pushes a commit that replaces text in a file.
func (r *repository) edit(path, old, replacement string) {
	r.t.Helper()
	r.push(files{path: replace(r.t, r.head().tree[path], old, replacement)})
}

// replace is strings.ReplaceAll for text that must be there.
func replace(t *testing.T, text, old, replacement string) string {
	t.Helper()
	harness.Contains(t, text, old)
	return strings.ReplaceAll(text, old, replacement)
}

func (r *repository) check(written harness.Map, newest version) (found []version) {
	source := mustDecode[struct {
		URI, Branch string
		Paths       []string
	}](r.t, written)
	if source.Branch != "" && source.Branch != "main" {
		r.t.Fatalf("there is no branch %s", source.Branch)
	}
	for _, c := range r.commits[slices.Index(r.commits, newest.commit)+1:] {
		if c.changes.touch(source.Paths) {
			found = append(found, version{commit: c})
		}
	}
	return found
}

func (r *repository) get(v version, params harness.Map, dir string) {
	mustDecode[struct{}](r.t, params)
	v.commit.tree.with(files{".git/ref": v.commit.ref + "\n"}).writeTo(r.t, dir)
}

// pullRequests stands in for the pull-request resource.
type pullRequests struct {
	t    *testing.T
	repo *repository
	all  []*pullRequest
	// now is the date of the newest commit.
	now int
}

type pullRequest struct {
	changes files
	// committed is the date of its last commit.
	committed int
	// status and comment are the last that a put has posted.
	status, comment string
	merged          bool
}

const numberFile, committedFile = ".git/resource/pr", ".git/resource/committed"

func (p *pullRequests) open(changes files) *pullRequest {
	opened := &pullRequest{changes: changes}
	p.amend(opened)
	p.all = append(p.all, opened)
	return opened
}

// amend replaces the last commit with one that is dated now.
func (p *pullRequests) amend(request *pullRequest) {
	p.now++
	request.committed = p.now
}

func (p *pullRequests) merge(request *pullRequest) {
	request.merged = true
	p.repo.push(request.changes)
}

// check returns every open pull request, in the order of their last commits' dates. The first check returns only the last.
func (p *pullRequests) check(written harness.Map, newest version) (found []version) {
	source := mustDecode[struct {
		Repository   string
		AccessToken  string `yaml:"access_token"`
		BaseBranch   string `yaml:"base_branch"`
		DisableForks bool   `yaml:"disable_forks"`
		Paths        []string
	}](p.t, written)
	for at, request := range p.all {
		if !request.merged && request.changes.touch(source.Paths) {
			found = append(found, version{number: at + 1, committed: request.committed})
		}
	}
	slices.SortStableFunc(found, func(a, b version) int { return cmp.Compare(a.committed, b.committed) })
	if newest == (version{}) && len(found) > 0 {
		return found[len(found)-1:]
	}
	return found
}

// get merges the pull request into main as it is now.
func (p *pullRequests) get(v version, params harness.Map, dir string) {
	mustDecode[struct{}](p.t, params)
	merged := p.repo.head().tree.with(p.all[v.number-1].changes)
	merged.with(files{numberFile: strconv.Itoa(v.number), committedFile: strconv.Itoa(v.committed)}).writeTo(p.t, dir)
}

func (p *pullRequests) put(written harness.Map, inputs string) version {
	params := mustDecode[struct {
		Path, Status string
		CommentFile  string `yaml:"comment_file"`
	}](p.t, written)
	read := func(file string) int {
		number, err := strconv.Atoi(harness.ReadFile(p.t, inputs, params.Path, file))
		harness.Must(p.t, err)
		return number
	}
	fetched := version{number: read(numberFile), committed: read(committedFile)}
	request := p.all[fetched.number-1]
	request.status = params.Status
	if params.CommentFile != "" {
		// The real one expands a few variables, and writes every other back without its braces.
		request.comment = os.Expand(harness.ReadFile(p.t, inputs, params.CommentFile), func(name string) string { return "$" + name })
	}
	return fetched
}
