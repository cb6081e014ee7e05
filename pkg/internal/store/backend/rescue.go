package backend

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"terraform-resource/internal/files"
	"terraform-resource/internal/lazy"
	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/state"
)

// Rescue is a state that a put has given up saving.
type Rescue struct {
	Name    string
	Unsaved engine.Unsaved
	// Why says in one line what kept it from being saved.
	Why string
	// Snapshot is Unsaved decoded, or nil if it could not be decrypted. Stored is the last state known to be saved.
	Snapshot, Stored *state.Snapshot
	// Steps say how to save the state by hand, once it is in ./errored.tfstate.
	Steps string
}

// Rescue puts the only copy of a state where it outlasts the step, and says how
// to get it from there. It reports whether there was any such place.
func (a Access) Rescue(r Rescue) (problem *diagnose.Problem, kept bool) {
	problem = &diagnose.Problem{Summary: fmt.Sprintf("the new state of %q could not be saved", a.Labels.Of(r.Name)), Details: []string{r.Why}, Err: ErrUnsaved}
	r.Snapshot.TellSecrets(a.Log.Secret) // an object's id can be one
	file, err := a.Disk.keep(r.Unsaved)
	printed := false
	if err != nil {
		problem.Details = append(problem.Details, "nor does the disk take it: "+err.Error())
		problem.Details = append(problem.Details, missingObjects(r.Snapshot, r.Stored)...)
		// A worker with a full disk is likely to be restarted, so a copy in its memory is not enough.
		file, _ = files.WriteTemp(memoryDir, keptPattern, r.Unsaved.Text) // without it, file is empty
		printed = a.Passphrase != "" && a.printEncrypted(r.Unsaved.Text) == nil
	}

	const decrypt = "the block above, from BEGIN to END, as errored.tfstate.age in an empty directory, and open it with `plan_encryption_key`:\n" +
		"  age --decrypt -o errored.tfstate errored.tfstate.age\n"
	switch {
	case file != "":
		host, _ := os.Hostname() // without it, the build and the type of step must do
		problem.Effect = "Infrastructure may have changed, and the only record of it is in this container. Run no other put first."
		problem.Advice = "Copy it into an empty directory while the container lasts:\n  " + copyCommand(a.Env, host, file) + "\n"
		if printed {
			problem.Advice += "If the container has gone, save " + decrypt
		}
	case printed:
		problem.Effect = "Infrastructure may have changed, and the only record of it is in this log. Run no other put first."
		problem.Advice = "If the log was cut short before that block's END line, import or delete the objects that the stored state lacks.\n" +
			"Otherwise save " + decrypt
	default:
		problem.Effect = "Infrastructure may have changed, and the state that records it is lost."
		problem.Advice = "Import or delete the objects that the stored state lacks, before you run the put again.\n" +
			"With `plan_encryption_key`, a put prints such a state encrypted."
		return problem, false
	}
	problem.Advice += r.Steps
	return problem, true
}

func missingObjects(unsaved, stored *state.Snapshot) []string {
	if unsaved == nil {
		return []string{"it could not be decrypted either, so only the log above shows what was created"}
	}
	missing := state.Missing(unsaved, stored)
	if len(missing) == 0 {
		return []string{"the stored state lacks none of its objects, but their attributes may be out of date"}
	}
	lines := []string{"the stored state lacks these objects:"}
	for _, instance := range missing {
		lines = append(lines, fmt.Sprintf("  %s  id %s", instance.Address, cmp.Or(instance.ID, "unknown")))
	}
	return lines
}

// printEncrypted writes a state to the log as an armored age file.
func (a Access) printEncrypted(text []byte) error {
	recipient, err := age.NewScryptRecipient(a.Passphrase)
	if err != nil {
		return err
	}
	// As for a saved plan. age's default takes a second, and an abort leaves half of one.
	recipient.SetWorkFactor(15)
	var armored strings.Builder
	encoder := armor.NewWriter(&armored)
	encrypter, err := age.Encrypt(encoder, recipient)
	if err != nil {
		return err
	}
	_, err = encrypter.Write(text)
	if err = errors.Join(err, encrypter.Close(), encoder.Close()); err != nil {
		return err
	}
	a.Log.Printf("The state, encrypted with `plan_encryption_key`:")
	a.Log.Ciphertext(armored.String())
	return nil
}

var containerHandle = lazy.Regexp(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// copyCommand returns the command that copies a file of this container to ./errored.tfstate.
//
// A put is told neither the user's name for the fly target nor its own step's.
// fly finds the target from a URL that names the team. Both of Concourse's
// runtimes make a container's handle its host name, which tells one put of a build from another.
func copyCommand(env environ.Environ, host, file string) string {
	build, err := url.JoinPath(env.Get("ATC_EXTERNAL_URL"), "teams", env.Get("BUILD_TEAM_NAME"), "builds", env.Get("BUILD_ID"))
	if err != nil || env.Get("ATC_EXTERNAL_URL") == "" {
		return fmt.Sprintf("cp %s errored.tfstate", shell.QuoteIfNeeded(file))
	}
	container := "--step-type put"
	if containerHandle().MatchString(host) {
		container = "--handle " + host
	}
	// fly would otherwise swallow the commands that are pasted after it.
	return fmt.Sprintf("fly intercept --url %s %s -- cat %s < /dev/null > errored.tfstate", shell.QuoteIfNeeded(build), container, shell.QuoteIfNeeded(file))
}
