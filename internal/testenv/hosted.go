package testenv

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// What a Hosted server knows and accepts.
const (
	HostedOrganization = "acme"
	HostedToken        = "canary-hosted-token.atlasv1"
)

// Hosted stands in for the HCP Terraform API, as far as the remote and cloud
// backends use it for workspaces in local execution mode. It has no runs.
type Hosted struct {
	*TLSServer

	mu         sync.Mutex
	workspaces map[string]*hostedWorkspace
}

type hostedWorkspace struct {
	name   string
	tags   []string
	locked bool
	state  []byte
}

// StartHosted starts a server that ends with the test.
func StartHosted(t T) *Hosted {
	t.Helper()
	h := &Hosted{workspaces: map[string]*hostedWorkspace{}}
	const organization, byID = "/api/v2/organizations/" + HostedOrganization, "/api/v2/workspaces/{id}"
	api := http.NewServeMux()
	api.HandleFunc("GET /api/v2/ping", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	api.HandleFunc("GET "+organization+"/entitlement-set", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, jsonObject{"data": apiObject("entitlement-sets", "org-1", jsonObject{"operations": true, "state-storage": true})})
	})
	api.HandleFunc("GET "+organization+"/workspaces", h.list)
	api.HandleFunc("POST "+organization+"/workspaces", h.create)
	for pattern, handle := range map[string]func(*hostedWorkspace, http.ResponseWriter, *http.Request){
		"GET " + organization + "/workspaces/{id}":                      (*hostedWorkspace).show,
		"DELETE " + organization + "/workspaces/{id}":                   h.delete,
		"POST " + organization + "/workspaces/{id}/actions/safe-delete": h.delete,
		"GET " + byID:                             (*hostedWorkspace).show,
		"PATCH " + byID:                           (*hostedWorkspace).show,
		"POST " + byID + "/relationships/tags":    (*hostedWorkspace).addTags,
		"POST " + byID + "/actions/{action}":      (*hostedWorkspace).lock,
		"GET " + byID + "/current-state-version":  (*hostedWorkspace).currentVersion,
		"POST " + byID + "/state-versions":        (*hostedWorkspace).addVersion,
		"GET " + byID + "/current-state-download": func(s *hostedWorkspace, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(s.state) },
	} {
		api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if workspace := h.workspaces[strings.TrimPrefix(r.PathValue("id"), "ws-")]; workspace != nil {
				handle(workspace, w, r)
			} else {
				apiError(w, http.StatusNotFound, "not found")
			}
		})
	}
	h.TLSServer = StartTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		w.Header().Set("TFP-API-Version", "2.6")
		switch {
		case r.URL.Path == "/.well-known/terraform.json":
			replyJSON(w, jsonObject{"tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/", "tfe.v2.2": "/api/v2/", "state.v2": "/api/v2/"})
		case r.Header.Get("Authorization") != "Bearer "+HostedToken:
			apiError(w, http.StatusUnauthorized, "unauthorized")
		default:
			api.ServeHTTP(w, r)
		}
	}))
	return h
}

// BackendConfig returns backend_config for this server, for either backend.
func (h *Hosted) BackendConfig(workspaces any) map[string]any {
	return map[string]any{"hostname": h.Host, "organization": HostedOrganization, "token": HostedToken, "workspaces": workspaces}
}

// Put creates or replaces a workspace.
func (h *Hosted) Put(name string, state []byte, tags ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.workspaces[name] = &hostedWorkspace{name: name, state: state, tags: tags}
}

// Get returns a workspace's state, and whether the workspace exists.
func (h *Hosted) Get(name string) ([]byte, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if workspace := h.workspaces[name]; workspace != nil {
		return workspace.state, true
	}
	return nil, false
}

func apiObject(kind, id string, attributes jsonObject) jsonObject {
	return jsonObject{"type": kind, "id": id, "attributes": attributes}
}

func apiError(w http.ResponseWriter, status int, detail string) {
	w.WriteHeader(status)
	replyJSON(w, jsonObject{"errors": []jsonObject{{"title": http.StatusText(status), "detail": detail}}})
}

// apiRequest is the body of a request that creates a workspace or a state version.
type apiRequest struct {
	Data struct {
		Attributes struct {
			Name, Lineage string
			Serial        int
			Force         bool
			State         []byte
		}
		Relationships struct{ Tags apiTags }
	}
}

type apiTags struct {
	Data []struct{ Attributes struct{ Name string } }
}

func (t apiTags) names() (names []string) {
	for _, tag := range t.Data {
		names = append(names, tag.Attributes.Name)
	}
	return names
}

func (h *Hosted) list(w http.ResponseWriter, r *http.Request) {
	tags := strings.FieldsFunc(r.FormValue("search[tags]"), func(c rune) bool { return c == ',' })
	found := []jsonObject{}
	for _, name := range slices.Sorted(maps.Keys(h.workspaces)) {
		workspace := h.workspaces[name]
		lacks := func(tag string) bool { return !slices.Contains(workspace.tags, tag) }
		if strings.Contains(name, r.FormValue("search[name]")) && !slices.ContainsFunc(tags, lacks) {
			found = append(found, workspace.object())
		}
	}
	replyJSON(w, jsonObject{"data": found, "meta": jsonObject{"pagination": jsonObject{"current-page": 1, "total-pages": 1}}})
}

func (h *Hosted) create(w http.ResponseWriter, r *http.Request) {
	var request apiRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	name := request.Data.Attributes.Name
	if err != nil || h.workspaces[name] != nil {
		apiError(w, http.StatusUnprocessableEntity, "Name has already been taken")
		return
	}
	h.workspaces[name] = &hostedWorkspace{name: name, tags: request.Data.Relationships.Tags.names()}
	h.workspaces[name].show(w, r)
}

func (h *Hosted) delete(s *hostedWorkspace, w http.ResponseWriter, r *http.Request) {
	if s.locked && r.Method == http.MethodPost {
		apiError(w, http.StatusConflict, "Workspace is currently locked")
		return
	}
	delete(h.workspaces, s.name)
	w.WriteHeader(http.StatusNoContent)
}

func (s *hostedWorkspace) object() jsonObject {
	return apiObject("workspaces", "ws-"+s.name, jsonObject{
		"name": s.name, "locked": s.locked, "tag-names": append([]string{}, s.tags...),
		"execution-mode": "local", "operations": false, "terraform-version": "latest",
		"permissions": jsonObject{"can-update": true, "can-destroy": true, "can-force-delete": true},
	})
}

func (s *hostedWorkspace) show(w http.ResponseWriter, _ *http.Request) {
	replyJSON(w, jsonObject{"data": s.object()})
}

func (s *hostedWorkspace) addTags(w http.ResponseWriter, r *http.Request) {
	var tags apiTags
	_ = json.NewDecoder(r.Body).Decode(&tags) // a bad request adds none
	s.tags = append(s.tags, tags.names()...)
	w.WriteHeader(http.StatusNoContent)
}

func (s *hostedWorkspace) lock(w http.ResponseWriter, r *http.Request) {
	wanted := r.PathValue("action") == "lock"
	if s.locked == wanted {
		apiError(w, http.StatusConflict, "The workspace is already in that state")
		return
	}
	s.locked = wanted
	s.show(w, r)
}

func (s *hostedWorkspace) currentVersion(w http.ResponseWriter, r *http.Request) {
	if s.state == nil {
		apiError(w, http.StatusNotFound, "not found")
		return
	}
	replyJSON(w, jsonObject{"data": apiObject("state-versions", "sv-"+s.name, jsonObject{
		"hosted-state-download-url": "https://" + r.Host + "/api/v2/workspaces/ws-" + s.name + "/current-state-download",
	})})
}

func (s *hostedWorkspace) addVersion(w http.ResponseWriter, r *http.Request) {
	var request apiRequest
	var stored struct {
		Lineage string
		Serial  int
	}
	_ = json.NewDecoder(r.Body).Decode(&request) // a bad request has no state
	_ = json.Unmarshal(s.state, &stored)         // there may be none yet
	switch given := request.Data.Attributes; {
	case given.State == nil: // The client knows these words, and sends the state inline.
		apiError(w, http.StatusUnprocessableEntity, "param is missing or the value is empty: state")
	case !s.locked:
		apiError(w, http.StatusConflict, "The workspace must be locked")
	case s.state != nil && !given.Force && (given.Lineage != stored.Lineage || given.Serial < stored.Serial):
		apiError(w, http.StatusConflict, "The lineage or the serial does not follow the current state")
	default:
		s.state = given.State
		s.currentVersion(w, r)
	}
}
