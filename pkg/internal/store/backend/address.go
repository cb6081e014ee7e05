package backend

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// Address names the object or row that holds an environment's state. It holds no credential.
func (b *Backend) Address(name string) string {
	shown := Definition{Type: b.Type, Settings: b.withVariables(b.Env).public(findingKeys)}
	address := b.traits().address
	if len(b.Env.BackendFlags()) > 0 {
		return fmt.Sprintf("the workspace %q of the %s backend that -backend-config in TF_CLI_ARGS* completes", b.Workspace(name), b.Type)
	}
	if address == nil {
		return fmt.Sprintf("the workspace %q of the %s backend %s", b.Workspace(name), b.Type, encode(shown.Settings))
	}
	return address(shown, b.Workspace(name))
}

func s3Address(d Definition, workspace string) string {
	return "s3://" + d.text("bucket") + "/" + s3Key(d, workspace)
}

func s3Key(d Definition, workspace string) string {
	if workspace == Default {
		return d.text("key")
	}
	prefix := "env:"
	if given(d.Settings["workspace_key_prefix"]) {
		prefix = d.text("workspace_key_prefix")
	}
	return strings.TrimPrefix(prefix+"/"+workspace+"/"+d.text("key"), "/")
}

func gcsAddress(d Definition, workspace string) string {
	return "gs://" + path.Join(d.text("bucket"), d.text("prefix"), workspace) + ".tfstate"
}

func azureAddress(d Definition, workspace string) string {
	return fmt.Sprintf("the blob %s/%s in the storage account %s", d.text("container_name"), azureBlob(d, workspace), d.text("storage_account_name"))
}

func azureBlob(d Definition, workspace string) string {
	if workspace == Default {
		return d.text("key")
	}
	return d.text("key") + "env:" + workspace
}

func pgAddress(d Definition, workspace string) string {
	table := cmp.Or(d.text("schema_name"), "terraform_remote_state") + "." + cmp.Or(d.text("table_name"), "states")
	return fmt.Sprintf("the row %q of %s in %s", workspace, table, cmp.Or(d.Location()["conn_str"], "the database that the PG* variables name"))
}

func consulAddress(d Definition, workspace string) string {
	return "the Consul key " + consulPath(d, workspace)
}

func consulPath(d Definition, workspace string) string {
	if workspace == Default {
		return d.text("path")
	}
	return d.text("path") + "-env:" + workspace
}

func httpAddress(d Definition, _ string) string { return d.text("address") }

func kubernetesAddress(d Definition, workspace string) string {
	return fmt.Sprintf("the Secret %s/tfstate-%s-%s", cmp.Or(d.text("namespace"), "default"), workspace, d.text("secret_suffix"))
}

func hostedAddress(d Definition, workspace string) string {
	return fmt.Sprintf("the workspace %q of the organization %q", cmp.Or(d.fixedName(), d.prefix()+workspace), d.text("organization"))
}

func localAddress(d Definition, workspace string) string {
	if workspace == Default {
		return d.text("path")
	}
	return path.Join(d.text("workspace_dir"), workspace, "terraform.tfstate")
}
