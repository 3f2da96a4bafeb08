package preview

import (
	"fmt"
	"math"
	"path"
	"strings"
)

// This file lays out the preview of a diff. The more files it has, the less is
// said of each, so that the list covers the whole diff.

// deepestFolder is the depth from which folders are merged into their parents.
const deepestFolder = 6

// A listing is one way to list the files of a diff.
type listing struct {
	legend  string
	entries []string // whole lines
}

func (s *diffSummary) render(e *ends, room int) body {
	var heading, list string
	var l listing
	for _, l = range s.listings {
		heading = fmt.Sprintf("[A diff of %d files, +%d -%d. %s]\n", s.count, s.added, s.removed, l.legend)
		if len(s.files) < s.count {
			heading += fmt.Sprintf("[Only the first %d files are covered.]\n", len(s.files))
		}
		if list = strings.Join(l.entries, ""); len(heading)+len(list) <= room {
			break
		}
	}
	if len(heading)+len(list) > room {
		list = fitLines(l.entries, room-len(heading), "[… and %d more folders]\n")
	}
	p := body{text: heading + list, next: Next{Line: s.files[0].line}}
	if left := min(room-len(p.text)-len(sampleMark), 2*sampleBytes); left > 200 {
		sample, _ := e.render(left, 70)
		p.text, p.notes = p.text+sampleMark+sample.text, sample.notes
	}
	return p
}

// list returns the ways to list the files, from the fullest to the shortest.
func (s *diffSummary) list() []listing {
	const (
		perFile   = "Each has the line where it starts, and its lines added and removed:"
		perFolder = "Each folder has the line where it starts, its lines added and removed, and its files. " +
			`To find a file, search for ^(diff|---) .*NAME with lines after it:`
	)
	byPath, byFolder, names := listing{legend: perFile}, listing{legend: perFile}, listing{legend: perFolder}
	for _, f := range s.files {
		byPath.entries = append(byPath.entries, f.describe(f.name)+"\n")
	}
	for _, d := range s.folders(math.MaxInt) {
		byFolder.entries = append(byFolder.entries, displayed(d.name, 200)+"\n")
		var bases []string
		for _, f := range d.files {
			byFolder.entries = append(byFolder.entries, " "+f.describe(path.Base(f.name))+"\n")
			bases = append(bases, displayed(path.Base(f.name), 200))
		}
		names.entries = append(names.entries, d.describe(d.name)+": "+strings.Join(bases, ", ")+"\n")
	}
	all := []listing{byPath, byFolder, names}
	for depth := deepestFolder; depth > 0; depth-- {
		counts := listing{legend: perFolder}
		for _, d := range s.folders(depth) {
			counts.entries = append(counts.entries, fmt.Sprintf("%s: %d files\n", d.describe(d.name), len(d.files)))
		}
		all = append(all, counts)
	}
	return all
}

func (f changedFile) describe(name string) string {
	return fmt.Sprintf("%s %d +%d -%d%s", displayed(name, 200), f.line, f.added, f.removed, f.change)
}

// A changedFolder has the first line of its files, and the sums of their changes.
type changedFolder struct {
	changedFile
	files []changedFile
}

// folders groups the files by their folders, cut to a depth.
func (s *diffSummary) folders(depth int) (list []*changedFolder) {
	byName := map[string]*changedFolder{}
	for _, f := range s.files {
		parts := strings.Split(path.Dir(f.name), "/")
		name := strings.Join(parts[:min(depth, len(parts))], "/") + "/"
		d := byName[name]
		if d == nil {
			d = &changedFolder{changedFile: changedFile{name: name, line: f.line}}
			byName[name], list = d, append(list, d)
		}
		d.files, d.added, d.removed = append(d.files, f), d.added+f.added, d.removed+f.removed
	}
	return list
}
