package engine

import (
	"maps"
	"strings"
)

// environment returns the variables of one run. The user's TF_CLI_ARGS* reach
// a command only by way of c.args, where their clashes have been settled.
func (e *Engine) environment(c command) map[string]string {
	env := map[string]string{"CHECKPOINT_DISABLE": "1"}
	maps.Copy(env, e.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "TF_CLI_ARGS") || name == "TF_WORKSPACE" })
	env["TF_IN_AUTOMATION"] = "1"
	if len(c.args) > 0 {
		env["TF_CLI_ARGS_"+strings.ReplaceAll(c.name, " ", "_")] = quote(c.args)
	}
	for name, value := range c.env {
		if env[name] = value; value == "" {
			delete(env, name)
		}
	}
	return env
}

func quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// earlyVariables returns the flags that let an engine evaluate encryption
// blocks and module sources. Engines without that feature refuse the flags.
func (e *Engine) earlyVariables() []string {
	if !e.AtLeast("1.15") && (!e.OpenTofu() || !e.AtLeast("1.8")) {
		return nil
	}
	var args []string
	for _, file := range e.EarlyVarFiles {
		args = append(args, "-var-file="+file)
	}
	return args
}
