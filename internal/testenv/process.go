package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// serverProcess describes a server that runs as a child process.
type serverProcess struct {
	ports   int
	command func(ports []string) *exec.Cmd
	// ready succeeds once this very server, and no other on the port, answers.
	ready func(ports []string) error
	stop  syscall.Signal
}

// start runs the server until the test ends, and returns its ports.
func (s serverProcess) start(t T) []string {
	t.Helper()
	var err error
	// Another process can take a port between our choosing it and the server's binding it.
	for range 3 {
		ports := freeLoopbackPorts(t, s.ports)
		if err = s.attempt(t, ports); err == nil {
			return ports
		}
	}
	t.Fatalf("%v", err)
	return nil
}

func (s serverProcess) attempt(t T, ports []string) error {
	cmd := s.command(ports)
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, time.Second
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// A test binary that panics or times out runs no clean-up.
	cmd.SysProcAttr.Pdeathsig = s.stop
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	stop := func() {
		_ = cmd.Process.Signal(s.stop)
		kill := time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		<-exited
	}
	deadline := time.After(time.Minute)
	for {
		err := s.ready(ports)
		if err == nil {
			t.Cleanup(stop)
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("%s ended with %s:\n%s", cmd.Path, cmd.ProcessState, &log)
		case <-deadline:
			stop()
			return fmt.Errorf("%s is not ready: %w\n%s", cmd.Path, err, &log)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func freeLoopbackPorts(t T, count int) []string {
	t.Helper()
	ports := make([]string, count)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// callServer makes one request. Status 404 is os.ErrNotExist.
func callServer(method, url string, body []byte) ([]byte, error) {
	return callWith(http.DefaultClient, method, url, body)
}

func callWith(client *http.Client, method, url string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s %s: %w", method, url, os.ErrNotExist)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, reply)
	}
	return reply, err
}

// getFromServer returns the body at url, and whether there is one.
func getFromServer(t T, url string) ([]byte, bool) {
	t.Helper()
	body, err := callServer(http.MethodGet, url, nil)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("%v", err)
	}
	return body, err == nil
}
