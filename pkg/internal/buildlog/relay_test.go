package buildlog

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowReader takes the same time over each write. The clock in these tests is simulated.
type slowReader struct {
	t       *testing.T
	pause   time.Duration
	writing bool
	lines   []string
}

func (r *slowReader) Write(p []byte) (int, error) {
	if r.writing {
		r.t.Error("two writes overlap")
	}
	r.writing = true
	time.Sleep(r.pause)
	r.lines = append(r.lines, string(p))
	r.writing = false
	return len(p), nil
}

func TestRelayHoldsNothingBeforeAnAbort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &slowReader{t: t, pause: time.Hour}
		relay := NewRelay(t.Context(), reader)
		defer relay.Close()
		for written := 1; written <= 100; written++ {
			fmt.Fprintln(relay, "line")
			if len(reader.lines) != written {
				t.Fatalf("the reader has %d of %d lines", len(reader.lines), written)
			}
		}
	})
}

func TestRelayAfterAnAbort(t *testing.T) {
	const lines = 1000
	for name, c := range map[string]struct {
		// pause is the reader's, and saving is how long the step works after the abort.
		pause, saving time.Duration
		// want is how the reader's log must end.
		want  string
		whole bool
	}{
		"quick reader":            {pause: time.Millisecond, want: "verdict\n", whole: true},
		"quick reader, late step": {pause: time.Millisecond, saving: 9500 * time.Millisecond, want: "verdict\n", whole: true},
		"slow reader":             {pause: 50 * time.Millisecond, want: "verdict\n"},
		"stopped reader":          {pause: time.Hour, want: "line 0\n"},
		"stopped, late step":      {pause: time.Hour, saving: 9500 * time.Millisecond, want: "line 0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, abort := context.WithCancel(t.Context())
				reader := &slowReader{t: t, pause: c.pause}
				relay := NewRelay(ctx, reader)
				start := time.Now()
				time.AfterFunc(time.Microsecond, abort) // while the first line is being written
				for i := range lines {
					fmt.Fprintln(relay, "line", i)
				}
				time.Sleep(c.saving)
				fmt.Fprintln(relay, "verdict")
				relay.Close()
				if time.Since(start) >= 10*time.Second {
					t.Errorf("the step would have been killed: Close returned after %s", time.Since(start))
				}

				time.Sleep(3 * time.Hour)
				log := strings.Join(reader.lines, "")
				if !strings.HasSuffix(log, c.want) || c.whole != (len(reader.lines) == lines+1) {
					t.Errorf("the reader got:\n%s", log)
				}
			})
		})
	}
}
