package resource

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// softMemoryLimit is where a program starts to collect its garbage eagerly. Go otherwise lets the heap grow to
// a multiple of its live data, and a put can hold two copies of a large output. A step that needs more still gets it.
const softMemoryLimit = 116 << 20

// gcPercent lets a check load the system's certificates without stopping to collect garbage, which is a seventh of its CPU.
const gcPercent = 200

func tuneCollector() {
	debug.SetGCPercent(gcPercent)
	limitMemory(softMemoryLimit)
}

// limitMemory sets the soft limit until the next collection.
func limitMemory(limit int64) {
	debug.SetMemoryLimit(limit)
	// Nothing refers to the new object, so that collection frees it.
	runtime.AddCleanup(new(metrics.Sample), func(struct{}) { limitMemory(nextLimit()) }, struct{}{})
}

// nextLimit moves the limit up if more than it is in use, since Go would then collect without a pause.
func nextLimit() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if bytes := int64(live[0].Value.Uint64()); bytes > softMemoryLimit {
		return bytes + bytes/8
	}
	return softMemoryLimit
}
