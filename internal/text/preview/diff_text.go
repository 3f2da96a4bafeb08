package preview

import (
	"cmp"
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

func (s *diffSummary) finish(o *output, _ Exit) view {
	if s.endFile(); len(s.files) == 0 && s.commitCount < 2 {
		return nil
	}
	listings := s.list()
	return func(room int) (p body) {
		if s.commitCount > 1 {
			share := room
			if len(s.files) > 0 {
				share = room * 2 / 3
			}
			p.text, p.next.Line = s.listCommits(share), s.commits[0].line
		}
		if len(s.files) > 0 {
			p.text, p.next.Line = p.text+s.listFiles(listings, room-len(p.text)), cmp.Or(p.next.Line, s.files[0].line)
		}
		if left := min(room-len(p.text)-len(sampleMark), 2*sampleBytes); left > 200 {
			p.text += sampleMark + o.ends(left, 70).text
		}
		return p
	}
}

func (s *diffSummary) listCommits(room int) string {
	heading := fmt.Sprintf("[%d commits, each after the line where it starts:]\n", s.commitCount)
	var entries []string
	for _, c := range s.commits {
		entry := c.id + " " + displayed(c.subject, 72)
		if c.files > 0 {
			entry += " (" + plural(c.files, "file") + ")"
		}
		entries = append(entries, numbered(c.line, entry))
	}
	return heading + fitLines(entries, s.commitCount, room-len(heading), "[… and %d more; to list them, search for ^(commit|From) with 4 lines after]\n")
}

// listFiles returns the fullest of the listings that fits in room, or else as much as fits of the shortest.
func (s *diffSummary) listFiles(listings []listing, room int) string {
	count := plural(len(s.files), "file")
	if s.uncounted {
		count = "more than " + count + ", of which only the first are listed"
	}
	l := listings[0]
	heading := fmt.Sprintf("[A diff of %s, +%d -%d. %s]\n", count, s.added, s.removed, l.legend)
	if len(listings) > 1 && len(heading)+len(strings.Join(l.entries, "")) > room {
		return s.listFiles(listings[1:], room)
	}
	return heading + fitLines(l.entries, len(l.entries), room-len(heading), "[… and %d more folders]\n")
}

// list returns the ways to list the files, from the fullest to the shortest.
func (s *diffSummary) list() []listing {
	const (
		perFile   = "Each follows the line where it first starts, and has its lines added and removed:"
		perFolder = "Each folder follows the line where it first starts, and has its lines added and removed. " +
			`To find a file, search for ^(diff|---) .*NAME with lines after it:`
	)
	byPath, byFolder, names := listing{legend: perFile}, listing{legend: perFile}, listing{legend: perFolder}
	for _, f := range s.files {
		byPath.entries = append(byPath.entries, f.describe(f.name)+"\n")
	}
	for _, d := range s.folders(math.MaxInt) {
		byFolder.entries = append(byFolder.entries, numbered(d.line, displayed(d.name, 200)))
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
			counts.entries = append(counts.entries, d.describe(d.name)+": "+plural(len(d.files), "file")+"\n")
		}
		all = append(all, counts)
	}
	return all
}

func (f changedFile) describe(name string) string {
	return fmt.Sprintf("%d:%s +%d -%d%s", f.line, displayed(name, 200), f.added, f.removed, f.change)
}

// A changedFolder has the first line of its files, and the sums of their changes.
type changedFolder struct {
	changedFile
	files []*changedFile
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
