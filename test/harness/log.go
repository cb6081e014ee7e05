package harness

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// pipePage is the unit in which a pipe makes room for its writer. A pipe has 16 of them.
const pipePage = 4 << 10

// logReader reads a program's stderr, as fast or as slowly as a test asks.
type logReader struct {
	mu   sync.Mutex
	text []byte
	pipe *os.File
	// pause comes before each page.
	pause   atomic.Int64
	stopped atomic.Bool
	// programEnded overrules both, so that what is left in the pipe is read.
	programEnded atomic.Bool
	done         chan struct{}
}

func startLogReader(pipe *os.File) *logReader {
	l := &logReader{pipe: pipe, done: make(chan struct{})}
	go l.read()
	return l
}

func (l *logReader) read() {
	defer close(l.done)
	defer l.pipe.Close()
	page := make([]byte, pipePage)
	for !l.programEnded.Load() {
		if l.stopped.Load() {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		time.Sleep(time.Duration(l.pause.Load()))
		n, err := l.pipe.Read(page)
		l.add(page[:n])
		if err != nil {
			return
		}
	}
	rest, _ := io.ReadAll(l.pipe) // what came before an error is still the log
	l.add(rest)
}

func (l *logReader) add(text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, text...)
}

func (l *logReader) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}

// readToEnd returns the whole log of a program that has ended.
func (l *logReader) readToEnd() string {
	l.programEnded.Store(true)
	<-l.done
	return l.String()
}

// LogSoFar returns what has been read of the program's log.
func (r *Run) LogSoFar() string { return r.stderr.String() }

// StopReadingLog lets the program's stderr fill up.
func (r *Run) StopReadingLog() { r.stderr.stopped.Store(true) }

// ReadLogSlowly reads on, with a pause before every 4 KiB.
func (r *Run) ReadLogSlowly(pause time.Duration) {
	r.stderr.pause.Store(int64(pause))
	r.stderr.stopped.Store(false)
}

// LogIsFull reports whether the program has reached the last page of its stderr.
func (r *Run) LogIsFull() bool {
	unread, err := unix.IoctlGetInt(int(r.stderr.pipe.Fd()), unix.TIOCINQ)
	return err == nil && unread > 15*pipePage
}
