// Package startup puts off the first garbage collection until the heap has 16 MB,
// in place of 4. The libraries' tables alone come near 4 MB, and collecting while
// they are built takes a sixth of the time of a short "pannier run".
//
// It imports little, so that it is initialized before those libraries.
package startup

import (
	"runtime"
	"runtime/debug"
)

const usualPercent, firstPercent = 100, 400

func init() {
	replaceGCPercent(usualPercent, firstPercent)
	// The cleanup runs after the first collection, which finds its object unreachable.
	runtime.AddCleanup(new(*int), func(int) { replaceGCPercent(firstPercent, usualPercent) }, 0)
}

// replaceGCPercent changes the setting, unless the user or a command has chosen another.
func replaceGCPercent(from, to int) {
	if was := debug.SetGCPercent(to); was != from {
		debug.SetGCPercent(was)
	}
}
