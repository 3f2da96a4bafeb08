package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// tomlFormat edits text. TOML can spell one table in many ways, and no library
// keeps them all. So it tries each place where a value might go, and takes the
// first that decodes to the old settings plus that value. Values must be strings,
// and the parts of a key must need no quotes.
type tomlFormat struct{}

func (tomlFormat) decode(text []byte) (map[string]any, error) {
	values := map[string]any{}
	err := toml.Unmarshal(text, &values)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return values, err
}

// A spelling is one way to write an edit.
type spelling struct {
	text  string
	after string // the name that it follows, or "" for the file's start or end
	mark  string // the character after that name behind which it goes
}

// spellings returns the ways to write an edit, with the widest first.
func spellings(e Edit, newline string) []spelling {
	quoted, _ := json.Marshal(e.Value) // a JSON string is also a TOML string
	item, last := string(quoted), len(e.Key)-1
	value := item
	if e.InList {
		value = "[" + item + "]"
	}
	assignment := func(from int) string { return strings.Join(e.Key[from:], ".") + " = " + value }
	header := newline + "[" + strings.Join(e.Key[:last], ".") + "] # added by pannier init" + newline
	all := []spelling{{text: header + assignment(last) + newline}, {text: assignment(0) + newline}}
	for i := 1; i <= last; i++ {
		all = append(all,
			spelling{assignment(i) + newline, e.Key[i-1], "\n"},
			spelling{newline + assignment(i), "", ""}, // under a header on a last line that has no ending
			spelling{" " + assignment(i) + ",", e.Key[i-1], "{"},
			spelling{assignment(i), e.Key[i-1], "{"})
	}
	if e.InList {
		all = append(all, spelling{item + ", ", e.Key[last], "["}, spelling{item, e.Key[last], "["})
	}
	return all
}

// places yields the offsets at which a spelling might go.
func (s spelling) places(text []byte) iter.Seq[int] {
	if s.after == "" {
		return slices.Values([]int{len(text), 0})
	}
	return func(yield func(int) bool) {
		for at := range occurrences(text, s.after) {
			if i := bytes.Index(text[at:], []byte(s.mark)); i >= 0 && !yield(at+i+1) {
				return
			}
		}
	}
}

func occurrences(text []byte, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			i := bytes.Index(text[at:], []byte(part))
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}

func (f tomlFormat) apply(text []byte, e Edit) ([]byte, error) {
	for _, s := range spellings(e, newlineOf(text)) {
		for at := range s.places(text) {
			if edited := slices.Concat(text[:at], []byte(s.text), text[at:]); f.differBy(text, edited, e) {
				return edited, nil
			}
		}
	}
	return nil, fmt.Errorf("%s cannot be set in the way that this file is written", strings.Join(e.Key, "."))
}

func (f tomlFormat) undo(text []byte, e Edit) ([]byte, error) {
	all := slices.Concat(spellings(e, "\n"), spellings(e, "\r\n"))
	slices.SortStableFunc(all, func(a, b spelling) int { return len(b.text) - len(a.text) })
	for _, s := range all {
		for at := range occurrences(text, s.text) {
			if undone := slices.Concat(text[:at], text[at+len(s.text):]); f.differBy(undone, text, e) {
				return undone, nil
			}
		}
	}
	return nil, fmt.Errorf("%s has been rewritten; take %q out of it by hand", strings.Join(e.Key, "."), e.Value)
}

// differBy reports whether two texts are valid, and the second means what the
// first does plus an edit.
func (f tomlFormat) differBy(without, with []byte, e Edit) bool {
	before, errBefore := f.decode(without)
	after, errAfter := f.decode(with)
	if errBefore != nil || errAfter != nil || !(&File{values: after}).Has(e) {
		return false
	}
	last := len(e.Key) - 1
	parent, _ := walk(after, e.Key[:last])
	table, _ := parent.(map[string]any)
	if list, ok := table[e.Key[last]].([]any); ok {
		i := indexOf(list, e.Value)
		table[e.Key[last]] = slices.Delete(list, i, i+1)
	} else {
		delete(table, e.Key[last])
	}
	// They are compared as text, since a NaN does not equal itself.
	return fmt.Sprintf("%#v", withoutEmpty(before)) == fmt.Sprintf("%#v", withoutEmpty(after))
}

// withoutEmpty removes the empty tables and lists from a table, and returns it.
func withoutEmpty(table map[string]any) map[string]any {
	maps.DeleteFunc(table, func(_ string, value any) bool {
		inner, isTable := value.(map[string]any)
		list, isList := value.([]any)
		return isTable && len(withoutEmpty(inner)) == 0 || isList && len(list) == 0
	})
	return table
}
