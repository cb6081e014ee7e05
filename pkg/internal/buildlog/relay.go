package buildlog

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// readerDeadline counts from an abort. Concourse kills the step after 10 s.
	readerDeadline = 9 * time.Second
	// shortestWait is what the reader gets if saving the state has taken all of that time.
	shortestWait = 400 * time.Millisecond
	// lastLines holds the longest verdict, and as many lines before it.
	lastLines = 40
)

// Relay stands between a step and the reader of its log, so that a reader who
// has stopped cannot keep an aborted step from saving its state.
//
// Before an abort, Write waits for the reader: no line is lost, and none piles
// up. After one, Write only queues. The queue needs no limit, because the step
// then has no more than ten seconds in which to fill it.
type Relay struct {
	out       io.Writer
	aborted   <-chan struct{}
	abortedAt chan time.Time
	stopWatch func() bool

	mu    sync.Mutex
	queue []string
	// delivered is closed once the queue has been written. It is nil while nothing is being written.
	delivered chan struct{}
}

// NewRelay returns a relay to out, which gets one Write at a time. The end of ctx is the abort.
func NewRelay(ctx context.Context, out io.Writer) *Relay {
	r := &Relay{out: out, aborted: ctx.Done(), abortedAt: make(chan time.Time, 1)}
	r.stopWatch = context.AfterFunc(ctx, func() { r.abortedAt <- time.Now() })
	return r
}

// Write never fails: a broken log must not stop an apply from saving its state.
func (r *Relay) Write(p []byte) (int, error) {
	select {
	case <-r.enqueue(string(p)):
	case <-r.aborted:
	}
	return len(p), nil
}

// Close gives the reader of an aborted step the time that is left. A reader
// who has not caught up after half of it skips to the end, where the verdict is.
// A Write to out that is still blocked when the time is up is left behind, and is the last.
func (r *Relay) Close() {
	defer r.stopWatch()
	r.mu.Lock()
	delivered := r.delivered
	r.mu.Unlock()
	if delivered == nil {
		return
	}

	var timeLeft time.Duration
	select {
	case <-delivered:
		return
	case at := <-r.abortedAt:
		timeLeft = max(readerDeadline-time.Since(at), shortestWait)
	}
	for _, shorten := range []func(){r.skipToEnd, r.dropQueue} {
		select {
		case <-delivered:
			return
		case <-time.After(timeLeft / 2):
			shorten()
		}
	}
}

func (r *Relay) enqueue(text string) (delivered <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = slices.AppendSeq(r.queue, strings.Lines(text))
	if r.delivered == nil {
		r.delivered = make(chan struct{})
		go r.deliver()
	}
	return r.delivered
}

func (r *Relay) deliver() {
	for line, ok := r.next(); ok; line, ok = r.next() {
		_, _ = io.WriteString(r.out, line) // see Write
	}
}

// next takes a line off the queue. If there is none, it ends the delivery.
func (r *Relay) next() (line string, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		close(r.delivered)
		r.queue, r.delivered = nil, nil
		return "", false
	}
	line, r.queue = r.queue[0], r.queue[1:]
	return line, true
}

func (r *Relay) skipToEnd() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if skipped := len(r.queue) - lastLines; skipped > 1 {
		note := fmt.Sprintf("[%d lines are left out, because the log was read too slowly for the time that the step had left.]\n", skipped)
		r.queue = slices.Replace(r.queue, 0, skipped, note)
	}
}

func (r *Relay) dropQueue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = nil
}
