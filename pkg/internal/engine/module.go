package engine

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/pkg/internal/environ"
)

// InitOptions are the choices for init in the user's directory.
type InitOptions struct {
	// BackendConfig is the file that holds backend_config; it is empty if there is none.
	BackendConfig string
	// Workspace is the one whose state names the providers to install.
	Workspace    string
	PluginDir    string
	Upgrade      bool
	ReadonlyLock bool
	// OtherBackend drops the -backend-config flags of TF_CLI_ARGS*, which are for the pipeline's backend.
	OtherBackend bool
}

// Init prepares the user's directory.
func (e *Engine) Init(ctx context.Context, o InitOptions) Result {
	// terraform-exec would otherwise ask in the middle of init, with the answer going to the log.
	if _, err := e.Version(ctx); err != nil {
		return Result{Err: err}
	}
	flags := e.Env.Flags("init").Without("upgrade", "lock", "lock-timeout", "parallelism", "refresh", "reconfigure", "migrate-state", "force-copy")
	if o.OtherBackend {
		flags = flags.Without("backend-config")
	}
	if o.ReadonlyLock {
		flags = append(flags, environ.Valued("lockfile", "readonly"))
	}
	c := e.command("init", slices.Concat(flags, e.earlyVariables(nil))).shown()
	options := []tfexec.InitOption{tfexec.Upgrade(o.Upgrade)}
	if o.BackendConfig != "" {
		options = append(options, tfexec.BackendConfig(o.BackendConfig))
	}
	if o.PluginDir != "" {
		options = append(options, tfexec.PluginDir(o.PluginDir))
	}

	result := e.retryWhileLocked(ctx, e.lockTimeout(), func(time.Duration) Result {
		if err := e.Preselect(o.Workspace); err != nil {
			return Result{Err: err}
		}
		return e.run(ctx, c, func(ctx context.Context) error { return e.tf.Init(ctx, options...) })
	})
	// Init silently selects `default` when it is the only workspace that it can
	// list, and an apply must never land there by accident.
	return result.Ending(errors.Join(result.Err, e.Preselect(o.Workspace)))
}

// Preselect names the selected workspace in the engine's own file, without asking
// whether it exists. Before init that is the only way, since `workspace select` needs an initialised backend.
func (e *Engine) Preselect(workspace string) error {
	if err := os.MkdirAll(e.DataDir(), 0o755); err != nil {
		return err
	}
	return os.WriteFile(SelectionFile(e.DataDir()), []byte(workspace), 0o600)
}

// Evaluate returns the value of an expression as JSON. The directory must need no init.
func (e *Engine) Evaluate(ctx context.Context, expression string) ([]byte, error) {
	// The console prints HCL, and withholds what is sensitive. In base64 there is nothing for it to escape.
	question := fmt.Sprintf("nonsensitive(sensitive(base64encode(jsonencode(%s))))\n", expression)
	var answer strings.Builder
	argv := append([]string{"console", "-no-color"}, e.initVariables().Words()...)
	if result := e.runRaw(ctx, rawCommand{command: e.command("console", nil), argv: argv, stdin: question, stdout: &answer}); result.Err != nil {
		return nil, result.Err
	}
	printed := strings.TrimSpace(answer.String())
	lastLine := printed[strings.LastIndex(printed, "\n")+1:] // warnings come before it
	return base64.StdEncoding.DecodeString(strings.Trim(lastLine, `"`))
}

// GetModules downloads child modules without touching the backend.
func (e *Engine) GetModules(ctx context.Context) error {
	return e.run(ctx, e.command("get", e.initVariables()).shown(), func(ctx context.Context) error { return e.tf.Get(ctx) }).Err
}

// Validate loads the initialised module and starts its providers. Every plan begins with the same checks.
func (e *Engine) Validate(ctx context.Context) error {
	argv := []string{"validate", "-no-color"}
	if e.Features.TestFiles { // a plan does not look at them either
		argv = append(argv, "-no-tests")
	}
	return e.runRaw(ctx, rawCommand{command: e.command("validate", e.initVariables()), argv: argv}).Err
}

// Import records an existing object under address.
func (e *Engine) Import(ctx context.Context, address, id string, varFiles []string) Result {
	flags := e.flagsFor("import", Operation{})
	c := e.command("import", flags.rest).shown()
	c.writesState = true
	result := e.waitForLock(ctx, flags, func(wait time.Duration) Result {
		options := []tfexec.ImportOption{tfexec.Lock(flags.lock), tfexec.LockTimeout(wait.String())}
		for _, file := range varFiles {
			options = append(options, tfexec.VarFile(file))
		}
		return e.run(ctx, c, func(ctx context.Context) error { return e.tf.Import(ctx, address, id, options...) })
	})
	if result.Err == nil {
		result.Progress = Progress{Imported: []string{address}, importCommands: 1}
	}
	return result
}

// ShowJSON writes the engine's own JSON for a plan file. terraform-exec would
// round its large numbers and hold it in memory several times.
func (e *Engine) ShowJSON(ctx context.Context, planFile string, userVariables environ.Flags, w io.Writer) error {
	argv := []string{"show", "-json", "-no-color", planFile}
	return e.runRaw(ctx, rawCommand{command: e.command("show", e.earlyVariables(userVariables)), argv: argv, stdout: w}).Err
}

// Run runs any other command in dir, with env as its whole environment. Its stdout is dropped.
func (e *Engine) Run(ctx context.Context, dir string, env environ.Environ, args ...string) error {
	name := strings.Join(args[:min(2, len(args))], " ")
	return e.runRaw(ctx, rawCommand{command: command{name: name, env: env}, dir: dir, argv: args}).Err
}
