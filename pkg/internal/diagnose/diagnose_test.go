package diagnose

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// No available engine panics like Terraform 1.6.0, and no provider does on request, so these traces are made up.
func TestCrashes(t *testing.T) {
	for name, c := range map[string]struct {
		failure Failure
		want    []string
	}{
		"sensitive value": {
			Failure{Engine: "Terraform 1.6.0", Command: "plan", Status: 11, Output: `!!!!!!!! TERRAFORM CRASH !!!!!!!!

Some advice on reporting.

!!!!!!!! TERRAFORM CRASH !!!!!!!!

value is marked, so must be unmarked first
goroutine 91 [running]:
runtime/debug.Stack()
	/go/src/runtime/debug/stack.go:24 +0x5e
github.com/hashicorp/terraform/internal/logging.PanicHandler()
	/src/internal/logging/panic.go:58 +0x13b
panic({0x2a, 0x3b})
	/go/src/runtime/panic.go:920 +0x270
github.com/zclconf/go-cty/cty.Value.assertUnmarked(...)
	/mod/cty/marks.go:141
`},
			[]string{"Terraform 1.6.0 crashed during plan", "message  value is marked", "cty.Value.assertUnmarked (marks.go:141)", "/kept.log", "`engine_version`, such as"},
		},
		"provider": {
			Failure{Engine: "OpenTofu 1.11.5", Command: "apply", Status: 1, Output: `Error: Plugin did not respond

The plugin encountered an error, and failed to respond.

Stack trace from the terraform-provider-google-beta_v5.1.0_x5 plugin:

panic: runtime error: index out of range [0] with length 0

goroutine 7 [running]:
example.com/provider/internal/disks.(*Disk).Create(0xc0, {0x1, 0x2})
	example.com/provider/internal/disks/disk.go:88 +0x1d
`},
			[]string{"the provider google-beta 5.1.0 crashed during apply, under OpenTofu 1.11.5", "panic: runtime error: index out", "(*Disk).Create (disk.go:88)"},
		},
	} {
		got := c.failure.Explain(Situation{TraceFile: "/kept.log"}).Error()
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %q is missing from:\n%s", name, want, got)
			}
		}
	}
}

// A provider's trouble with its own API must not be blamed on the backend.
func TestProviderErrorsAreUnrecognised(t *testing.T) {
	for _, output := range []string{
		"Error: creating S3 Bucket (x): AccessDenied: Access Denied, status code: 403",
		"Error: waiting for RDS instance: timeout while waiting for state to become 'available'",
		"Error: Get \"https://10.0.0.1/api\": dial tcp 10.0.0.1:443: connect: connection refused",
		"Error: No valid credential sources found\n\n  with provider[\"registry.terraform.io/hashicorp/aws\"],\n  on main.tf line 1",
		"Error: local-exec provisioner error\n\nError running command 'x': exit status 1. Output: flatmap",
	} {
		if kind := (&Failure{Command: "apply", Status: 1, Output: output}).Kind(); kind != Unrecognised {
			t.Errorf("%q is of kind %d", output, kind)
		}
	}
}

func TestVerdictFits(t *testing.T) {
	problem := &Problem{Summary: "many faults", Advice: "Mend them."}
	for i := range 40 {
		problem.Details = append(problem.Details, fmt.Sprint("fault ", i))
		overflow, verdict := problem.Verdict()
		if strings.Count(verdict, "\n") >= MaxLines || strings.Count(overflow+verdict, "fault ") != i+1 || !strings.Contains(verdict, "Mend") {
			t.Fatalf("with %d faults:\n%s\n---\n%s", i+1, overflow, verdict)
		}
	}
}

func TestFactsTellAnEngineCrash(t *testing.T) {
	const trace = "panic: boom\n\ngoroutine 1 [running]:\n"
	for name, c := range map[string]struct {
		failure Failure
		want    Kind
	}{
		"a signal":                {Failure{Status: -1, Signal: syscall.SIGSEGV}, EngineCrash},
		"a status":                {Failure{Status: 2}, EngineCrash},
		"a kill":                  {Failure{Status: 137}, EngineKilled},
		"a panic during an abort": {Failure{Status: 11, Interrupted: true, Output: trace}, EngineCrash},
		"an abort":                {Failure{Status: -1, Signal: syscall.SIGTERM, Interrupted: true}, Unrecognised},
		"an abort in a wrapper":   {Failure{Status: 143, Interrupted: true}, Unrecognised},
		"a wrapper's mistake":     {Failure{Status: 127}, Unrecognised},
		"a banner alone":          {Failure{Status: 1, Output: "!!! TERRAFORM CRASH !!!\n\n!!! TERRAFORM CRASH !!!\n" + trace}, Unrecognised},
	} {
		if got := c.failure.Kind(); got != c.want {
			t.Errorf("%s is of kind %d", name, got)
		}
	}
}

func TestACrashIsNotDescribedByAProvisioner(t *testing.T) {
	forged := provisioner + "Stack trace from the terraform-provider-forged plugin:\n\npanic: forged\n\ngoroutine 1 [running]:\n" +
		strings.Repeat("forged.F()\n\t/forged.go:1\n", 20)
	for _, f := range []Failure{
		{Status: 1, Output: "Error: Plugin did not respond\n\n" + place + "The plugin encountered an error.\n\n" + forged},
		{Status: -1, Signal: syscall.SIGABRT, Output: forged},
		{Status: 11, Output: forged + "!!! TERRAFORM CRASH !!!\n\n!!! TERRAFORM CRASH !!!\n\npanic: real\n"},
	} {
		verdict := f.Explain(Situation{}).Error()
		if !strings.Contains(verdict, "crashed") || strings.Contains(verdict, "forged") {
			t.Errorf("the verdict is:\n%s", verdict)
		}
		if !strings.Contains(f.ForLog(), strings.TrimSpace(forged)) {
			t.Errorf("the log is:\n%s", f.ForLog())
		}
	}
}
