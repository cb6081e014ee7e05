package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"terraform-resource/pkg/internal/buildlog"
)

// startLogging puts back the TF_LOG* variables, which terraform-exec blanks. Call stop when the run has ended.
func (e *Engine) startLogging(c command) (stop func(), err error) {
	level, core, provider := c.env.Get("TF_LOG"), c.env.Get("TF_LOG_CORE"), c.env.Get("TF_LOG_PROVIDER")
	// The debug log of a command that moves states about would hold whole states.
	if !c.visible || cmp.Or(level, core, provider) == "" {
		return func() {}, e.tf.SetLogPath(c.trace)
	}
	if e.Features.LogLevels {
		if err := errors.Join(e.tf.SetLog(level), e.tf.SetLogCore(core), e.tf.SetLogProvider(provider)); err != nil {
			return nil, err
		}
	}
	if path := c.env.Get("TF_LOG_PATH"); path != "" {
		return func() {}, e.tf.SetLogPath(path)
	}
	// The debug log quotes providers and provisioners, so it must not mix with the engine's errors on stderr.
	pipe := filepath.Join(e.TempDir, fmt.Sprintf("debug-%d.log", time.Now().UnixNano()))
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), e.tf.SetLogPath(pipe)); err != nil {
		return nil, err
	}
	return copyPipe(pipe, e.Log.Stream())
}

// copyPipe copies what is written to a named pipe into the log, without the states in it, until stop is called.
func copyPipe(path string, log *buildlog.Stream) (stop func(), err error) {
	// Our own writer keeps the pipe open until the engine comes, and lets the reader's open return.
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	reader, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	filter := stateFilter{next: log.Line}
	lines := &buildlog.Lines{Each: filter.line}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(lines, reader) // a debug log that is cut short fails nothing
		close(copied)
	}()
	return func() {
		_ = writer.Close()
		// A provider that outlives the engine may still have the pipe open.
		_ = reader.SetReadDeadline(time.Now().Add(time.Second))
		<-copied
		_ = reader.Close()
		lines.Flush()
		log.Close()
	}, nil
}
