package credentials

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"terraform-resource/internal/lazy"
	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/diagnose"
)

var (
	asksForHostCheck = lazy.Regexp(`(?i)StrictHostKeyChecking[= ]+["']?(yes|true|ask|accept-new)`)
	sshProgram       = lazy.Regexp(`^(\S+=\S*\s+)*(\S*/)?ssh(\s|$)`)
)

// sshCommand extends the command that git would have run. For each option ssh
// keeps the first value, so ours follow the user's, except that known_hosts
// comes first: a leftover StrictHostKeyChecking=no must not cancel it.
func sshCommand(c Config) (string, error) {
	command := usersSSHCommand(c)
	const quiet = " -o BatchMode=yes -o UpdateHostKeys=no -o LogLevel=ERROR"
	if c.KnownHosts == "" {
		if asksForHostCheck().MatchString(command) {
			return command + quiet, nil
		}
		return command + " -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null" + quiet, nil
	}
	hosts, err := cleanKnownHosts(c.KnownHosts)
	if err != nil {
		return "", err
	}
	file := filepath.Join(c.Dir, "known_hosts")
	if err := os.WriteFile(file, []byte(hosts), 0o600); err != nil {
		return "", fmt.Errorf("storing `known_hosts`: %w", err)
	}
	// ssh splits this option at spaces and expands % in it.
	option := `UserKnownHostsFile="` + strings.ReplaceAll(file, "%", "%%") + `"`
	strict := " -o StrictHostKeyChecking=yes -o GlobalKnownHostsFile=/dev/null -o " + shell.Quote(option)
	if program := strings.TrimSpace(sshProgram().FindString(command)); program != "" {
		return program + strict + command[len(program):] + quiet, nil
	}
	return command + strict + quiet, nil
}

// usersSSHCommand follows git's own order of precedence.
func usersSSHCommand(c Config) string {
	if command := strings.TrimSpace(c.Env.Get("GIT_SSH_COMMAND")); command != "" {
		return command
	}
	git := exec.Command("git", "config", "--get", "core.sshCommand")
	git.Dir, git.Env = c.Dir, c.Env.List()
	configured, _ := git.Output() // git fails if the key is not set
	if command := strings.TrimSpace(string(configured)); command != "" {
		return command
	}
	if program := c.Env.Get("GIT_SSH"); program != "" {
		return shell.Quote(program)
	}
	return "ssh"
}

// cleanKnownHosts refuses lines that ssh would pass over in silence.
func cleanKnownHosts(text string) (string, error) {
	var clean, faults []string
	for index, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		entry := 3
		if strings.HasPrefix(fields[0], "@") {
			entry++
		}
		line = strings.Join(fields[:min(entry, len(fields))], " ") + "\n"
		if _, _, _, _, _, err := ssh.ParseKnownHosts([]byte(line)); err != nil {
			faults = append(faults, fmt.Sprintf("line %d is not of the form HOST KEY-TYPE KEY", index+1))
		}
		// YAML's folded style joins entries into one line.
		if rest := fields[min(entry, len(fields)):]; len(rest) >= 3 && strings.HasPrefix(rest[2], "AAAA") {
			faults = append(faults, fmt.Sprintf("line %d holds several entries; use `|` in YAML to keep line breaks", index+1))
		}
		clean = append(clean, line)
	}
	if len(clean) == 0 {
		faults = append(faults, "it holds no host key")
	}
	if len(faults) > 0 {
		return "", &diagnose.Problem{
			Summary: "`known_hosts` cannot be read",
			Details: faults[:min(len(faults), 5)],
			Advice:  "Set it to lines as `ssh-keyscan HOST` prints them.",
		}
	}
	return strings.Join(clean, ""), nil
}
