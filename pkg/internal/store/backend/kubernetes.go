package backend

import (
	"cmp"
	"fmt"

	"terraform-resource/internal/lazy"
)

// longestLabel bounds a workspace's name, which is the value of a label on its Secret and its Lease.
const longestLabel = 63

// objectName matches what can be both a label's value and a part of a Secret's name.
var objectName = lazy.Regexp(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

func kubernetesBrokenNameRule(workspace string) string {
	switch {
	case len(workspace) > longestLabel:
		return fmt.Sprintf("Kubernetes allows %d characters, and this name has %d.", longestLabel, len(workspace))
	case !objectName().MatchString(workspace):
		return "Kubernetes allows lower-case letters and digits, joined by hyphens or a dot."
	}
	return ""
}

func kubernetesRemoveLock(d Definition, workspace string) string {
	// Either setting may come from the environment or a flag instead.
	suffix, namespace := cmp.Or(d.text("secret_suffix"), "SUFFIX"), cmp.Or(d.text("namespace"), "NAMESPACE")
	return fmt.Sprintf("kubectl delete lease lock-tfstate-%s-%s --namespace %s", workspace, suffix, namespace)
}
