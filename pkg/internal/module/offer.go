package module

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"terraform-resource/internal/files"
)

// offerPrefix starts with "~" to sort after the module's own auto-loaded files, and so to win as -var-file would.
const offerPrefix = "~terraform_resource_"

// AutoLoadedName returns a name under which an engine loads the nth of some var files by itself.
func AutoLoadedName(n int, file string) string {
	name := fmt.Sprintf("%s%03d.auto.tfvars", offerPrefix, n)
	if strings.HasSuffix(file, ".json") {
		return name + ".json"
	}
	return name
}

// OfferVariables gives var files to the next engine that starts in dir, for a command that refuses -var-file.
//
// TF_VAR_* would reach every provider and provisioner, and holds at most 128 KiB. A file in dir could be
// listed, hashed or packed by the module. Each is therefore a named pipe, which is gone once the engine has
// opened it. Call withdraw when the engine has ended, also after an error.
func OfferVariables(dir string, varFiles []string) (withdraw func(), err error) {
	var offers []offer
	withdraw = func() {
		for _, o := range offers {
			o.withdraw()
		}
	}
	for n, file := range varFiles {
		content, err := os.ReadFile(file)
		if err != nil {
			return withdraw, err
		}
		o := offer{path: filepath.Join(dir, AutoLoadedName(n, file)), opened: make(chan struct{})}
		if err := syscall.Mkfifo(o.path, 0o600); err != nil {
			return withdraw, fmt.Errorf("making a named pipe for the variables in `terraform_source`: %w", err)
		}
		offers = append(offers, o)
		go o.serve(content)
	}
	return withdraw, nil
}

// offer is a named pipe for one reader.
type offer struct {
	path string
	// opened is closed once the pipe has had its reader, and has lost its name.
	opened chan struct{}
}

func (o offer) serve(content []byte) {
	pipe, err := os.OpenFile(o.path, os.O_WRONLY, 0) // this waits for the reader
	_ = os.Remove(o.path)                            // or else the next put does
	close(o.opened)
	if err == nil {
		_, _ = pipe.Write(content) // it fails only if the reader has gone
		_ = pipe.Close()
	}
}

// withdraw stands in for a reader that never came.
func (o offer) withdraw() {
	if pipe, err := os.OpenFile(o.path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		<-o.opened
		_ = pipe.Close()
	}
}

// RemoveOffers removes the pipes that a put leaves if it is killed, since the engine would wait on them for ever.
func RemoveOffers(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // the engine reports a directory that it cannot read
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), offerPrefix) {
			err = errors.Join(err, files.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
