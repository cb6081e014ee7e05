package examples

import (
	"os"
	"path/filepath"
	"slices"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// others stands in for the resource types that are not ours.
type others struct {
	comments           []string
	unclaimed, claimed []lock
}

type lock struct{ name, metadata string }

// getOther returns a directory with the files that the real get would write.
func (o *others) getOther(t testenv.T, kind string, params harness.Map) string {
	dir := t.TempDir()
	switch {
	case kind == "git", kind == "pull-request":
		harness.Must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(testenv.Root(), "examples"))))
	case kind == "s3" && params["unpack"] == true:
		const provider = "registry.terraform.io/hashicorp/random/3.7.2"
		harness.Must(t, os.CopyFS(filepath.Join(dir, "mirror", provider), os.DirFS(testenv.Tool(t, "providers", provider))))
	case kind != "time":
		t.Fatalf("no stand-in for this get of a %s resource", kind)
	}
	return dir
}

// putOther reads from inputs what the real put would, and returns the directory of the get that follows.
func (o *others) putOther(t testenv.T, kind string, params harness.Map, inputs string) string {
	dir := t.TempDir()
	read := func(key string, file ...string) string {
		path, _ := params[key].(string)
		return harness.ReadFile(t, append([]string{inputs, path}, file...)...)
	}
	switch {
	case kind == "pull-request":
		read("path", "examples", "README.md")
		o.comments = append(o.comments, read("comment_file"))
	case kind == "pool" && params["add"] != nil:
		o.unclaimed = append(o.unclaimed, lock{read("add", "name"), read("add", "metadata")})
	case kind == "pool" && params["acquire"] == true && len(o.unclaimed) > 0:
		taken := o.unclaimed[0]
		o.unclaimed, o.claimed = o.unclaimed[1:], append(o.claimed, taken)
		harness.WriteFile(t, filepath.Join(dir, "name"), taken.name+"\n")
		harness.WriteFile(t, filepath.Join(dir, "metadata"), taken.metadata)
	case kind == "pool" && params["remove"] != nil:
		o.claimed = slices.DeleteFunc(o.claimed, func(l lock) bool { return l.name+"\n" == read("remove", "name") })
	default:
		t.Fatalf("no stand-in for this put to a %s resource", kind)
	}
	return dir
}
