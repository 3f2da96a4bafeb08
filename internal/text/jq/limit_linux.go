package jq

import (
	"fmt"
	"os"
	"sync"
	"syscall"
)

// limitMappedMemory has the kernel refuse memory well past what is allowed. The
// watchdog can be too late for one huge allocation, since the garbage collector
// may pause it until that has been filled.
func limitMappedMemory(allowed int64) {
	const threadStacks = 64 << 20 // mapped, but hardly used
	var limit syscall.Rlimit
	if start := mappedAtStart(); start > 0 && syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) == nil {
		limit.Cur = min(limit.Max, start+uint64(allowed)/4*5+threadStacks)
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &limit) // the watchdog is still there
	}
}

// mappedAtStart returns the bytes that count toward RLIMIT_DATA before the query
// runs, or 0 if they cannot be learned.
var mappedAtStart = sync.OnceValue(func() uint64 {
	status, _ := os.ReadFile("/proc/self/statm")
	var other, dataPages uint64
	_, _ = fmt.Sscan(string(status), &other, &other, &other, &other, &other, &dataPages)
	return dataPages * uint64(os.Getpagesize())
})
