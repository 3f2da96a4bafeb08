package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/redact"
)

// This file puts the shape of JSON into words.

// longString is the size from which a string is more likely a text than a name or a message.
const longString = 2000

func (s *jsonSummary) finish(o *output, exit Exit) view {
	for _, c := range s.open {
		c.shape.addLength(c.length)
	}
	var rare []rarity[*record]
	s.root.addRarities(&rare, "", int(s.root.count), "")
	var rows, otherLines []string
	for _, l := range s.others {
		otherLines = append(otherLines, l.format(o))
	}
	for _, r := range rareRows(rare) {
		if rows = append(rows, r.format()); len(rows) == maxRareRows {
			break
		}
	}
	intro, query, inner := s.introduce(), s.query(rare), s.texts.view(o, exit)
	return func(room int) body {
		p := body{next: Next{Query: query}}
		others := within(room/5, "[Lines that are not JSON:]\n", otherLines)
		shownRows := within(room*2/5, "[Records with rare values, without the fields that all share:]\n", rows)
		if room -= len(intro) + len(others) + len(shownRows); inner != nil {
			paths := s.root.describe(room/4, s.partialFrom == 0)
			p = inner(room - len(paths))
			p.text = intro + paths + others + p.text
			return p
		}
		room -= len(sampleMark)
		paths := s.root.describe(room-min(room/5, sampleBytes), s.partialFrom == 0)
		p.text = intro + paths + shownRows + others + sampleMark + o.ends(min(room-len(paths), sampleBytes), 70).text
		return p
	}
}

// within returns a title and as many of the lines as fit in room, or nothing if none does.
func within(room int, title string, lines []string) (text string) {
	for _, l := range lines {
		if len(title)+len(text)+len(l) <= room {
			text += l
		}
	}
	if text == "" {
		return ""
	}
	return title + text
}

func (s *jsonSummary) introduce() string {
	text := "[JSON."
	if s.root.count > 1 {
		text = fmt.Sprintf("[%d JSON values, one after another; a query runs on each.", s.root.count)
	}
	if s.brokenLine > 0 {
		text += fmt.Sprintf(" It is broken on line %d, where a query fails.", s.brokenLine)
	} else if s.otherLines > 0 {
		text += fmt.Sprintf(" A query leaves out %s of other text.", plural(s.otherLines, "line"))
	}
	if len(s.open) > 0 || s.skipDepth > 0 {
		text += " It is cut short."
	}
	if s.partialFrom > 0 {
		text += fmt.Sprintf(" Past the first %d MiB, little was described.", s.partialFrom>>20)
	}
	return text + " The shape, as jq paths:]\n"
}

// addRarities adds the values that stand out at a path and below it. parents is how many objects
// could have had the path. Below a value that may be missing or of another type, each step of
// the path has the suffix "?", or else the example query would fail on such a record.
func (s *shape) addRarities(list *[]rarity[*record], path string, parents int, suffix string) {
	s.siblings = max(parents, int(s.count))
	if s.kinds.areSeveral() || int(s.count) < parents {
		suffix = "?"
	}
	if s.count > 1 {
		parents = int(s.count)
	}
	*list = append(*list, s.values.rarities(path, s.siblings)...)
	for _, f := range s.fields {
		f.addRarities(list, fieldPath(path, f.name())+suffix, parents, suffix)
	}
	if s.elements != nil {
		s.elements.addRarities(list, cmp.Or(path, ".")+"[]"+suffix, 0, suffix)
	}
}

// A pathLine is one line of a description.
type pathLine struct {
	text  string
	depth int   // in keys; going into an array adds nothing
	size  int64 // how many values stand at the path or below it
}

// importance puts the top-level keys first, and then the paths that hold most
// of the values. Each level of depth counts against a path.
func (l *pathLine) importance() float64 {
	if l.depth <= 1 {
		return math.Inf(1)
	}
	return float64(l.size) / math.Pow(8, float64(l.depth))
}

// describe returns a line for each of the most important paths that fit in room.
// It counts the values if complete is true.
func (s *shape) describe(room int, complete bool) string {
	var lines []*pathLine
	s.addLines(&lines, "", 0, complete)
	const more = "[… and %d more paths]\n"
	room -= len(fmt.Sprintf(more, len(lines)))
	omitted := 0
	for _, l := range slices.SortedStableFunc(slices.Values(lines), func(a, b *pathLine) int { return cmp.Compare(b.importance(), a.importance()) }) {
		if room -= len(l.text); room < 0 {
			l.text = ""
			omitted++
		}
	}
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text)
	}
	if omitted > 0 {
		fmt.Fprintf(&text, more, omitted)
	}
	return text.String()
}

// addLines adds the lines for a path and all below it, and returns how many values they describe.
func (s *shape) addLines(lines *[]*pathLine, path string, depth int, complete bool) int64 {
	if s.count == 0 {
		return 0
	}
	l := &pathLine{text: cmp.Or(path, ".") + " " + s.summary(complete), depth: depth, size: s.count}
	// The lines of its fields describe an object. One at the top level gets a line too, in case those are left out.
	if s.kinds != objectKind || len(s.fields) == 0 || depth == 1 && !strings.HasSuffix(path, "[]") {
		*lines = append(*lines, l)
	}
	for _, f := range s.fields {
		l.size += f.addLines(lines, fieldPath(path, f.name()), depth+1, complete)
	}
	if e := s.elements; e != nil && e.count > 0 && e.kinds&(objectKind|arrayKind) == 0 {
		l.text += "; each " + e.summary(complete)
		l.size += e.count
	} else if e != nil {
		l.size += e.addLines(lines, cmp.Or(path, ".")+"[]", depth, complete)
	}
	l.text += "\n"
	return l.size
}

// summary returns the types of the values, and their lengths or what they are.
func (s *shape) summary(complete bool) string {
	var names []string
	for i, name := range kindNames {
		if s.kinds&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	text := strings.Join(names, "|")
	if s.measured && s.shortest == s.longest {
		text += fmt.Sprintf(" of %d", s.longest)
	} else if s.measured {
		text += fmt.Sprintf(" of %d to %d", s.shortest, s.longest)
	}
	if s.measured && s.kinds&arrayKind == 0 {
		text += " keys"
	}
	if s.longestString >= longString {
		text += fmt.Sprintf(" of up to %d bytes", s.longestString)
	}
	if s.mapKeys != nil {
		text += ", e.g. " + strings.Join(s.mapKeys, ", ")
	} else if values := s.values.describe(complete); values != "" {
		text += ": " + values
	}
	return text
}

func (s *shape) name() string {
	var name string
	if json.Unmarshal([]byte(s.key), &name) != nil {
		return displayed(s.key[1:], maxKeyBytes) + "…" // it was cut
	}
	return redact.Text(name)
}

var identifier = lazy.Regexp(`^[A-Za-z_]\w*$`)

// fieldPath returns the jq path of a field of the object at parent.
func fieldPath(parent, name string) string {
	if identifier().MatchString(name) {
		return parent + "." + name
	}
	return parent + "." + quoted(name)
}

// query returns an example of a query that suits the shape: if it can, one for the records with a rare value.
func (s *jsonSummary) query(rare []rarity[*record]) string {
	for _, v := range rare {
		records, field := "", v.field
		if at := strings.LastIndex(field, "[]"); at >= 0 {
			within := strings.TrimLeft(field[at:], "[]?")
			records, field = strings.TrimSuffix(field, within)+" | ", cmp.Or(within, ".")
		}
		if canBeQuoted(v.field) && canBeQuoted(v.text) && json.Valid([]byte(v.text)) && !strings.Contains(v.field, `"`) {
			return fmt.Sprintf("%sselect(%s == %s)", records, field, v.text)
		}
	}
	switch root := s.root; {
	case root.kinds == arrayKind:
		return ".[0]"
	case root.count > 1 && len(root.fields) > 0 && canBeQuoted(root.fields[0].key):
		return fieldPath("", root.fields[0].name())
	}
	return "keys"
}
