package harness

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

// usual are the commands of every script. YAML is written inline without its
// braces, or as @file; ${NAME} in it is the script's variable of that name.
// After put, get, check and request, stdout is the answer and stderr the log.
var usual = map[string]Command{
	// source YAML: sets keys of source. A null removes one.
	"source": func(s *Script, _ bool, args []string) { Merge(s.Source, s.YAML(args)) },
	// backend YAML: sets keys of backend_config.
	"backend": func(s *Script, _ bool, args []string) { Merge(s.BackendConfig(), s.YAML(args)) },
	// container NAME=VALUE...: sets the environment in which the programs run.
	"container": func(s *Script, _ bool, args []string) {
		for _, arg := range args {
			name, value, _ := strings.Cut(arg, "=")
			s.Env[name] = value
		}
	},
	// image ENGINE...: replaces the engines on PATH.
	"image": func(s *Script, _ bool, args []string) {
		var engines []testenv.Engine
		for _, name := range args {
			engines = append(engines, Engines[name])
		}
		s.Use(engines...)
	},
	// put YAML: runs out on a fresh copy of the current directory, which is $BUILD afterwards.
	"put": func(s *Script, neg bool, args []string) { s.Report(neg, s.Put(s.YAML(args))) },
	// start YAML: starts a put. await PATTERN waits for the latest one's log, and finish for the earliest one's end.
	"start": func(s *Script, _ bool, args []string) {
		s.started = append(s.started, s.StartPut(s.YAML(args)))
	},
	"await": func(s *Script, _ bool, args []string) { s.Running().WaitFor(args[0]) },
	"finish": func(s *Script, neg bool, _ []string) {
		run := s.started[0]
		s.started = s.started[1:]
		s.Report(neg, run.Wait())
	},
	// get DIR [YAML]: runs in, for the current version, into an emptied DIR.
	"get": func(s *Script, neg bool, args []string) {
		Must(s, os.RemoveAll(s.MkAbs(args[0])))
		version := s.Version
		s.Report(neg, s.Get(version, s.YAML(args[1:]), s.MkAbs(args[0])))
		s.Version = version
	},
	// check [YAML]: runs check, with the version given.
	"check": func(s *Script, neg bool, args []string) { s.Report(neg, s.Resource.Check(s.version(args))) },
	// version YAML: sets the current version. With no argument it prints it.
	"version": func(s *Script, _ bool, args []string) {
		if len(args) > 0 {
			s.Version = s.version(args)
		}
		fmt.Fprintln(s.Stdout(), EncodeJSON(s, s.Version))
	},
	// request PROGRAM FILE: runs a program with a file as its stdin.
	"request": func(s *Script, neg bool, args []string) {
		s.Report(neg, s.Start(args[0], []byte(s.ReadFile(args[1])), s.TempDir()).Wait())
	},
	// runs: prints the engine's command lines since the last time.
	"runs": func(s *Script, _ bool, _ []string) { s.lines(s.Runs()) },
	"s3":   s3,
}

// s3 put KEY FILE | get KEY FILE | rm KEY | keys | requests | fail PATTERN STATUS [SKIP] | heal
//
// fail answers each request that matches, such as "PUT .*tfstate$" or "LIST", with STATUS, once SKIP have passed.
func s3(s *Script, _ bool, args []string) {
	switch args[0] {
	case "put":
		s.S3.Put(args[1], []byte(s.ReadFile(args[2])))
	case "get":
		body, ok := s.S3.Get(args[1])
		if !ok {
			s.Fatalf("no object %s among %v", args[1], s.S3.Keys())
		}
		WriteFile(s, s.MkAbs(args[2]), string(body))
	case "rm":
		s.S3.Delete(args[1])
	case "keys":
		s.lines(s.S3.Keys())
	case "requests":
		s.lines(s.Proxy.Requests())
	case "heal":
		s.Proxy.Intercept(nil)
	case "fail":
		matches, status, skip := Matching(args[1]), s.Int(args[2]), s.Int(append(args, "0")[3])
		var seen atomic.Int64
		s.Proxy.InterceptIf(func(r *http.Request) bool { return matches(r) && seen.Add(1) > int64(skip) }, S3Error(status))
	default:
		s.Fatalf("unknown s3 command %q", args[0])
	}
}

// Running returns the put that was started last.
func (s *Script) Running() *Run { return s.started[len(s.started)-1] }

func (s *Script) lines(lines []string) {
	out := s.Stdout()
	for _, line := range lines {
		fmt.Fprintln(out, line)
	}
}

// Report makes a result the script's stdout, stderr and current version, and holds it to what the script expects.
func (s *Script) Report(neg bool, r *Result) {
	fmt.Fprint(s.Stdout(), r.Stdout)
	fmt.Fprint(s.Stderr(), r.Log)
	s.Setenv("BUILD", r.Dir)
	s.Setenv("STEP_TMP", r.TempDir)
	if len(r.Versions) > 0 {
		s.Version = r.Versions[0]
	} else if r.Version.EnvName != "" {
		s.Version = r.Version
	}
	s.Setenv("SERIAL", s.Version.Serial)
	s.Setenv("LINEAGE", s.Version.Lineage)
	s.Setenv("CHECKSUM", s.Version.PlanChecksum)
	if r.OK == neg {
		s.Fatalf("expected success to be %v", !neg)
	}
}

var variable = regexp.MustCompile(`\$\{[A-Z0-9_]+\}`)

// YAML reads the arguments of a command as one map.
func (s *Script) YAML(args []string) Map {
	text := "{" + strings.Join(args, " ") + "}"
	if len(args) == 1 && strings.HasPrefix(args[0], "@") {
		text = s.ReadFile(args[0][1:])
	}
	text = variable.ReplaceAllStringFunc(text, func(name string) string { return s.Getenv(name[2 : len(name)-1]) })
	var value Map
	Must(s, yaml.Unmarshal([]byte(text), &value))
	return value
}

func (s *Script) version(args []string) resource.Version {
	return DecodeJSON[resource.Version](s, EncodeJSON(s, s.YAML(args)))
}

// Int reads an argument as a number.
func (s *Script) Int(arg string) int {
	n, err := strconv.Atoi(arg)
	Must(s, err)
	return n
}
