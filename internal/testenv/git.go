package testenv

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
)

// What an HTTPS git server accepts. The password breaks careless quoting.
const (
	GitUsername = "deploy"
	GitPassword = `canary-git p@ss:w/rd'"$(x)%41`
)

// GitRepository is the path of the one repository on a git server. Its branch is main, with the tag v1.0.0.
const GitRepository = "/team/module.git"

// PrivateModule is what the git servers and the module registry deliver as
// main.tf. It needs no provider.
const PrivateModule = "output \"greeting\" {\n  value = \"hello from a private module\"\n}\n"

// GitServer serves one repository over HTTPS to those who log in.
type GitServer struct {
	*TLSServer
	// Source is the module's source address.
	Source string
}

// StartGit starts a server that ends with the test.
func StartGit(t T) *GitServer {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + newGitRoot(t), "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := StartTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != GitUsername || password != GitPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	return &GitServer{TLSServer: server, Source: "git::" + server.URL + GitRepository + "?ref=v1.0.0"}
}

// newGitRoot returns a directory that holds GitRepository.
func newGitRoot(t T) string {
	t.Helper()
	root := t.TempDir()
	repository := filepath.Join(root, GitRepository)
	must(t, os.MkdirAll(repository, 0o700))
	must(t, os.WriteFile(filepath.Join(repository, "main.tf"), []byte(PrivateModule), 0o600))
	for _, args := range [][]string{
		{"init", "--template=", "--initial-branch=main"},
		{"add", "main.tf"},
		{"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Add the module"},
		{"tag", "v1.0.0"},
	} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = repository, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	return root
}
