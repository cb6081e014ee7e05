package diagnose

import "cmp"

// Labels maps a workspace to the pipeline's name for the environment in it. The key `workspace` can make the two differ.
type Labels map[string]string

// Of returns what a message calls the environment in a workspace.
func (l Labels) Of(workspace string) string { return cmp.Or(l[workspace], workspace) }

// Situation is that of a failure in a workspace.
func (l Labels) Situation(workspace string) Situation {
	return Situation{EnvName: l.Of(workspace), Workspace: workspace}
}
