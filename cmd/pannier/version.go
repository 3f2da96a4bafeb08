package main

import (
	"cmp"
	"runtime/debug"
	"strings"
	"sync"
)

// builtFrom is set with -ldflags by a build that has no .git folder, as in the image.
var builtFrom string

var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
})

func version() string { return cmp.Or(buildInfo().Main.Version, "(devel)") }

// commit returns the commit that the program was built from, or "unknown".
func commit() string { return cmp.Or(builtFrom, commitOf(buildInfo()), "unknown") }

func commitOf(info *debug.BuildInfo) string {
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			return s.Value
		}
	}
	// `go install MODULE@COMMIT` records only a pseudo-version, which ends in 12 digits of it.
	if parts := strings.Split(info.Main.Version, "-"); len(parts) > 2 && len(parts[len(parts)-1]) == 12 {
		return parts[len(parts)-1]
	}
	return ""
}
