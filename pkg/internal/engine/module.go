package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// InitOptions are the choices for init in the user's directory.
type InitOptions struct {
	// BackendFile holds backend_config; it is empty if there is none.
	BackendFile string
	// Workspace is selected before init, so that no other workspace's state is read.
	Workspace    string
	PluginDir    string
	Upgrade      bool
	ReadonlyLock bool
	// Frozen overrules an -upgrade in TF_CLI_ARGS*, for a plan that fixed its providers.
	Frozen bool
	// OtherBackend drops the -backend-config flags of TF_CLI_ARGS*, which are for the pipeline's backend.
	OtherBackend bool
	Env          map[string]string
}

// Init prepares the user's directory.
func (e *Engine) Init(ctx context.Context, o InitOptions) error {
	// terraform-exec would otherwise ask in the middle of init, with the answer going to the log.
	if _, err := e.Version(ctx); err != nil {
		return err
	}
	user := userFlags(e.Env, "init")
	if o.OtherBackend {
		user = user.without("backend-config")
	}
	c := command{name: "init", visible: true, env: o.Env}
	c.args = append(user.without("upgrade", "lock", "lock-timeout", "parallelism", "refresh", "reconfigure", "migrate-state", "force-copy").words(), e.earlyVariables()...)
	if o.ReadonlyLock {
		c.args = append(c.args, "-lockfile=readonly")
	}
	options := []tfexec.InitOption{tfexec.Upgrade(!o.Frozen && o.Upgrade)}
	if o.BackendFile != "" {
		options = append(options, tfexec.BackendConfig(o.BackendFile))
	}
	if o.PluginDir != "" {
		options = append(options, tfexec.PluginDir(o.PluginDir))
	}

	err := e.patiently(ctx, e.lockTimeout(), func(string) error {
		if err := e.Point(o.Workspace); err != nil {
			return err
		}
		_, err := e.run(ctx, c, func(ctx context.Context) error { return e.tf.Init(ctx, options...) })
		return err
	})
	// Init silently selects `default` when it is the only workspace that it can
	// list, and an apply must never land there by accident.
	return errors.Join(err, e.Point(o.Workspace))
}

// Point makes a workspace the selected one without running the engine.
func (e *Engine) Point(workspace string) error {
	if err := os.MkdirAll(e.DataDir(), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(e.DataDir(), "environment"), []byte(workspace), 0o600)
}

// GetModules downloads child modules without touching the backend.
func (e *Engine) GetModules(ctx context.Context) error {
	_, err := e.run(ctx, command{name: "get", visible: true, args: e.earlyVariables()}, func(ctx context.Context) error { return e.tf.Get(ctx) })
	return err
}

// Validate loads the initialised module and starts its providers. Every plan begins with the same checks.
func (e *Engine) Validate(ctx context.Context) error {
	c := rawCommand{command: command{name: "validate", args: e.earlyVariables()}, argv: []string{"validate", "-no-color"}}
	if e.AtLeast("1.6") { // a plan does not look at test files
		c.argv = append(c.argv, "-no-tests")
	}
	return e.raw(ctx, c)
}

// Import records an existing object under address.
func (e *Engine) Import(ctx context.Context, address, id string, varFiles []string) error {
	t := e.tune("import", Operation{})
	c := command{name: "import", visible: true, args: t.rest.words()}
	return e.patiently(ctx, t.lockTimeout, func(wait string) error {
		options := []tfexec.ImportOption{tfexec.Lock(t.lock), tfexec.LockTimeout(wait)}
		for _, file := range varFiles {
			options = append(options, tfexec.VarFile(file))
		}
		out, err := e.run(ctx, c, func(ctx context.Context) error { return e.tf.Import(ctx, address, id, options...) })
		return e.keepDump(out, err)
	})
}

// ShowJSON writes the engine's own JSON for a plan file. terraform-exec would
// round its large numbers and hold it in memory several times.
func (e *Engine) ShowJSON(ctx context.Context, planFile string, w io.Writer) error {
	c := command{name: "show", args: e.earlyVariables()}
	return e.raw(ctx, rawCommand{command: c, argv: []string{"show", "-json", "-no-color", planFile}, stdout: w})
}

// Run runs any other command in dir, with overrides for its environment. Its stdout is dropped.
func (e *Engine) Run(ctx context.Context, dir string, env map[string]string, args ...string) error {
	name := strings.Join(args[:min(2, len(args))], " ")
	return e.raw(ctx, rawCommand{command: command{name: name, env: env}, dir: dir, argv: args})
}
