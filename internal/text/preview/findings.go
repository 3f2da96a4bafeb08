package preview

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file counts the lines that name a place in a file, as compilers, linters and searches print them.

const (
	minFindings   = 20
	maxExamples   = 8
	maxTallyBytes = 450
)

// findings sums up the lines that name a place in a file. It is empty unless the text has many.
type findings struct {
	summary   string  // whole lines
	examples  []*pick // the first line of each of the commonest codes and files, if there are too many lines to show
	areErrors bool    // at least one has the severity "error"
	isSearch  bool    // the lines quote files, and report nothing
}

// A findingTally counts the findings of one severity.
type findingTally struct {
	count, coded int
	noun         string
	files, codes map[string]*findingGroup
}

type findingGroup struct {
	count int
	first pick
}

// severities are from the gravest down. The one at unmarked is for lines that name none.
var severities = []string{"error", "", "warning", "note"}

const unmarked = 1

func readFindings(o *output) (f findings) {
	tallies, lines, total := make([]findingTally, len(severities)), 0, 0
	var heading line
	for l := range linesOf(o.start) {
		lines++
		if l.offset > 4*sniffBytes && total*50 < lines {
			return findings{} // it is some other kind of text
		}
		text := trimLineEnding(plain(l.text[:min(len(l.text), longLineBytes)]))
		file, message, ok := cutPlace(text)
		example := pick{line: l}
		switch {
		case !ok:
			if len(text) > 0 && !isIndented(text) {
				heading = l
			}
			continue
		case len(file) == 0: // the file is named once, above its findings
			file, example.heading = trimLineEnding(plain(heading.text)), &pick{line: heading}
		case isIndented(text): // the place follows its message
			message, example.heading = trimLineEnding(plain(l.before)), &pick{line: heading}
		}
		tallies[severityOf(message)].add(file, codeOf(message), example)
		total++
	}
	if total < minFindings || total*50 < lines {
		return findings{}
	}
	var counts []string
	var gravest *findingTally
	for i := range tallies {
		if t := &tallies[i]; t.count > 0 && severities[i] != "note" {
			t.noun = cmp.Or(severities[i], "line")
			counts = append(counts, fmt.Sprintf("%s in %s", plural(t.count, t.noun), plural(len(t.files), "file")))
			gravest = cmp.Or(gravest, t)
		}
	}
	if t := &tallies[unmarked]; 10*t.count > 9*lines && 2*t.coded < t.count {
		gravest, f.isSearch = t, true
	}
	if gravest == nil {
		return findings{}
	}
	f.summary = fmt.Sprintf("[Lines that name a place in a file%s: %s.]\n", o.coverage(), strings.Join(counts, ", "))
	f.areErrors = gravest == &tallies[0]
	if 2*gravest.coded >= gravest.count {
		f.add(gravest, "code", gravest.codes)
	}
	f.add(gravest, "file", gravest.files)
	if len(f.examples) > 0 {
		slices.MinFunc(f.examples, func(a, b *pick) int { return cmp.Compare(a.offset, b.offset) }).urgency = clearWeight
	}
	return f
}

// add sums up the findings of one severity by their codes or files.
func (f *findings) add(t *findingTally, key string, groups map[string]*findingGroup) {
	keys := slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(cmp.Compare(groups[b].count, groups[a].count), cmp.Compare(a, b)) })
	var list []string
	size := 0
	for i, name := range keys {
		entry := displayed(name, 100)
		if strings.ContainsAny(entry, " ]") {
			entry = quoted(entry) // so that it cannot pass for Pannier's words
		}
		entry += fmt.Sprintf(" ×%d", groups[name].count)
		if size += len(entry); size > maxTallyBytes {
			list = append(list, fmt.Sprintf("and %d more", len(keys)-i))
			break
		}
		if list = append(list, entry); t.count >= minFindings && t.noun != "warning" && i < maxExamples {
			f.examples = append(f.examples, &groups[name].first)
		}
	}
	f.summary += fmt.Sprintf("[The %ss by %s: %s]\n", t.noun, key, strings.Join(list, ", "))
}

func (t *findingTally) add(file, code []byte, example pick) {
	if t.count++; t.count == 1 {
		t.files, t.codes = map[string]*findingGroup{}, map[string]*findingGroup{}
	}
	countIn(t.files, file, example)
	if len(code) > 0 {
		t.coded++
		countIn(t.codes, code, example)
	}
}

func countIn(groups map[string]*findingGroup, key []byte, example pick) {
	group := groups[string(key)]
	if group == nil {
		group = &findingGroup{first: example}
		groups[string(key)] = group
	}
	group.count++
}

// cutPlace splits a line such as "a.go:12:3: text", "a.ts(12,3): text", " --> a.rs:12:3" or "  12:3  text".
func cutPlace(text []byte) (file, message []byte, ok bool) {
	rest := bytes.TrimLeft(text, " \t")
	indented := len(rest) < len(text)
	rest, pointed := bytes.CutPrefix(rest, []byte("--> "))
	end := slices.IndexFunc(rest, func(c byte) bool { return c == ':' || c == '(' || c == ' ' })
	if end <= 0 || rest[end] == ' ' || end+1 == len(rest) || !isDigit(rest[end+1]) {
		return nil, nil, false
	}
	file, rest = rest[:end], rest[end+1:]
	message = bytes.TrimLeft(rest, "0123456789:,)")
	position := rest[:len(rest)-len(message)]
	if indented && !pointed {
		return nil, message, len(bytes.TrimLeft(file, "0123456789")) == 0 && !bytes.Contains(position, []byte(":")) && bytes.HasPrefix(message, []byte("  "))
	}
	return file, message, bytes.ContainsAny(file, "./") && isLetter(file[len(file)-1]) && bytes.Contains(position, []byte(":"))
}

// severityOf returns the place in severities of the word that opens a message.
func severityOf(message []byte) int {
	message = bytes.TrimPrefix(bytes.TrimSpace(message), []byte("fatal "))
	for i, word := range severities {
		if word != "" && hasPrefixFold(message, word) && (len(message) == len(word) || wordBytes[message[len(word)]] == 0) {
			return i
		}
	}
	return unmarked
}

// codeOf returns the code or rule of a finding: a word such as TS2322 near its start, or
// its last word if that is in brackets or set apart.
func codeOf(message []byte) []byte {
	words := bytes.FieldsFunc(message[:min(len(message), 30)], func(r rune) bool { return strings.ContainsRune(" :[]", r) })
	for _, word := range words[:min(len(words), 2)] {
		letters := bytes.TrimRight(word, "0123456789")
		if len(letters) > 0 && len(word)-len(letters) >= 3 && !bytes.ContainsFunc(letters, func(r rune) bool { return r < 'A' || r > 'Z' }) {
			return word
		}
	}
	at := bytes.LastIndexByte(message, ' ')
	last := message[at+1:]
	if name := bytes.Trim(last, "[]()"); at > 0 && len(name) > 2 && (len(name) == len(last)-2 || message[at-1] == ' ') && !bytes.ContainsAny(name, `.,;(){}"'`) {
		return name
	}
	return nil
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
