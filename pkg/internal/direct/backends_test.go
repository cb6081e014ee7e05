package direct

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
)

const oddName = "a+b=c@d:e$f&g~h_-.I"

// engineWrites has the engine apply in each workspace, and reads them all back.
func engineWrites(s setup, engine testenv.Engine, workspaces ...string) {
	t, reader := s.t, s.open()
	s.init(engine)
	for _, workspace := range workspaces {
		if workspace != "default" {
			wantAbsent(t, reader, workspace)
			s.run(engine, "workspace", "new", workspace)
			if _, err := read(t, reader, workspace, 100); err != nil {
				t.Errorf("a new workspace: %v", err)
			}
		}
		s.run(engine, "apply", "-auto-approve")
	}
	for _, workspace := range workspaces {
		whole, err := read(t, reader, workspace, 0)
		var state struct {
			Outputs struct{ Workspace struct{ Value string } }
		}
		if err != nil || json.Unmarshal([]byte(whole), &state) != nil || state.Outputs.Workspace.Value != "in "+workspace {
			t.Fatalf("state of %s: %v\n%s", workspace, err, whole)
		}
		wantState(t, reader, workspace, 40, whole[:40])
	}
}

// storedBytes is what every backend promises about bytes that put stores.
func storedBytes(t *testing.T, reader *Reader, workspace string, put func([]byte)) {
	wantAbsent(t, reader, workspace)
	put([]byte{})
	wantState(t, reader, workspace, 0, "")
	wantState(t, reader, workspace, 100, "")

	large := strings.Repeat(`{"é": "\\ 日本"}`+"\n", 30_000)
	put([]byte(large))
	var readers sync.WaitGroup
	for _, limit := range []int{0, 1, 3, 4096, len(large), len(large) + 1} {
		want := large
		if limit > 0 {
			want = large[:min(limit, len(large))]
		}
		readers.Go(func() { wantState(t, reader, workspace, int64(limit), want) })
	}
	readers.Wait()

	body, err := reader.Read(t.Context(), workspace, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := body.Close(); err != nil {
		t.Errorf("closing early: %v", err)
	}
	wantState(t, reader, workspace, 1, "{")
}

func forEngines(t *testing.T, engines []testenv.Engine, test func(*testing.T, int, testenv.Engine)) {
	for i, engine := range engines {
		t.Run(engine.String(), func(t *testing.T) { test(t, i, engine) })
	}
}

func TestS3(t *testing.T) {
	server := testenv.StartS3(t)
	forEngines(t, testenv.Supported, func(t *testing.T, i int, engine testenv.Engine) {
		// The engines compose the e and its accent into one character.
		place := keys{"key": fmt.Sprintf("dir %d/cafe\u0301+%%41?.tfstate", i), "workspace_key_prefix": []any{nil, "a/b c", "", nil}[i]}
		engineWrites(newSetup(t, "s3", with(testenv.S3BackendConfig(server.URL, engine), place), nil), engine, "default", oddName)
	})
	config := testenv.S3BackendConfig(server.URL, testenv.Terraform)
	storedBytes(t, newSetup(t, "s3", config, nil).open(), "w", func(state []byte) { server.Put("env:/w/terraform.tfstate", state) })
	wantFailure(t, newSetup(t, "s3", with(config, keys{"bucket": "other"}), nil).open(), "HTTP 404 NoSuchBucket")
}

func TestGCS(t *testing.T) {
	server := testenv.StartGCS(t)
	forEngines(t, testenv.Supported[1:], func(t *testing.T, i int, engine testenv.Engine) {
		prefix := keys{"prefix": []any{nil, "/a b/é+%41/", "x/y"}[i]}
		engineWrites(newSetup(t, "gcs", with(server.BackendConfig(), prefix), nil), engine, "default", oddName)
	})
	server.Put("w.tfstate-neighbour", []byte("{}"))
	storedBytes(t, newSetup(t, "gcs", server.BackendConfig(), nil).open(), "w", func(state []byte) { server.Put("w", state) })
	if state, exists := server.Get("w.tfstate-neighbour"); !exists || string(state) != "{}" {
		t.Errorf("Get = %q, %t", state, exists)
	}
	wantFailure(t, newSetup(t, "gcs", with(server.BackendConfig(), keys{"bucket": "other"}), nil).open(), "HTTP 404")
}

func TestHTTP(t *testing.T) {
	forEngines(t, testenv.Supported, func(t *testing.T, i int, engine testenv.Engine) {
		server := testenv.StartHTTPBackend(t)
		config, env := server.BackendConfig(), vars{}
		if i%2 == 0 {
			env = vars{"TF_HTTP_ADDRESS": server.URL + "/state", "TF_HTTP_USERNAME": testenv.HTTPUsername, "TF_HTTP_PASSWORD": testenv.HTTPPassword}
			config = with(config, keys{"address": nil, "username": nil, "password": nil})
		}
		engineWrites(newSetup(t, "http", config, env), engine, "default")
		if server.Locked() {
			t.Error("the lock is still held")
		}
	})
	server := testenv.StartHTTPBackend(t)
	reader := newSetup(t, "http", server.BackendConfig(), nil).open()
	storedBytes(t, reader, "default", server.Put)
	_, err := read(t, reader, "staging", 0)
	wantError(t, err, "no named workspaces")
	wantFailure(t, newSetup(t, "http", with(server.BackendConfig(), keys{"password": "canary-wrong"}), nil).open(), "HTTP 401")
}

func TestLocal(t *testing.T) {
	forEngines(t, testenv.Supported, func(t *testing.T, i int, engine testenv.Engine) {
		config := []keys{{}, {"path": "a/b.json"}, {"workspace_dir": t.TempDir()}, {"path": t.TempDir() + "/s", "workspace_dir": "w"}}[i]
		engineWrites(newSetup(t, "local", config, nil), engine, "default", oddName)
	})
	s := newSetup(t, "local", nil, nil)
	storedBytes(t, s.open(), "w", func(state []byte) { s.write(vars{"terraform.tfstate.d/w/terraform.tfstate": string(state)}) })
	wantFailure(t, s.write(vars{"terraform.tfstate/file": ""}).open(), "not a regular file")
	for _, name := range []string{"", ".", "..", "a/b", "a b", "../w"} {
		_, err := read(t, s.open(), name, 0)
		wantError(t, err, "workspace name")
	}
}

// Consul has no direct reader; this shows that its test server suits the engines.
func TestConsulIsLeftToTheEngine(t *testing.T) {
	server := testenv.StartConsul(t)
	s := newSetup(t, "consul", server.BackendConfig(), nil)
	_, err := Open(s.config())
	wantError(t, err, "the consul backend has no direct reader")

	server.Put("w", []byte(`{"version": 4, "serial": 1, "lineage": "kept"}`))
	s.init(testenv.Terraform)
	s.run(testenv.Terraform, "workspace", "select", "w")
	s.run(testenv.Terraform, "apply", "-auto-approve")
	if state, _ := server.Get("w"); !strings.Contains(string(state), "kept") || !strings.Contains(string(state), "in w") {
		t.Errorf("the server holds %q", state)
	}
}
