package saved

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// ID says which saved plan is meant.
type ID struct {
	// Environment is the name under which the store keeps the state.
	Environment string
	// Name is empty for the environment's one unnamed plan.
	Name string
	// State is a digest of where the environment's state is. It is empty for a plan that is kept beside that state.
	State string
}

// Title is what messages call a plan, after "the". name may be empty.
func Title(environment, name string) string {
	if name == "" {
		return fmt.Sprintf("plan for %q", environment)
	}
	return fmt.Sprintf("plan %q for %q", name, environment)
}

// planWord stands between the environment's part of a workspace's name and the plan's part.
const planWord = "plan"

// longestWorkspace is the limit of Kubernetes, the strictest of the backends.
const longestWorkspace = 63

// word matches what every backend allows in the name of a workspace.
var word = lazy.Regexp(`[a-z0-9]+`)

// Workspace returns the name of the plan's workspace.
//
// A plan's name is often that of a branch. Unless every backend could hold it as it is, what
// remains of it is followed by its digest. The word "plan" never remains, so its last
// occurrence ends the environment's part, and no two environments have a workspace in common.
func (id ID) Workspace() string {
	workspace := id.Environment + "-" + planWord
	if id.Name == "" {
		return workspace
	}
	digest := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(id.Name)))
	words := word().FindAllString(strings.ToLower(id.Name), -1)
	words = slices.DeleteFunc(words, func(w string) bool { return w == planWord })
	if whole := workspace + "-" + id.Name; strings.Join(words, "-") == id.Name && len(whole) <= longestWorkspace {
		return whole
	}
	for _, w := range words {
		if len(workspace+"-"+w+digest) > longestWorkspace {
			break
		}
		workspace += "-" + w
	}
	return workspace + digest
}

// EnvironmentOf undoes ID.Workspace. It goes by the name alone, so a real environment can pass for a plan.
func EnvironmentOf(workspace string) (environment string, mayHoldPlan bool) {
	end := strings.LastIndex(workspace+"-", "-"+planWord+"-")
	if end <= 0 {
		return "", false
	}
	return workspace[:end], true
}
