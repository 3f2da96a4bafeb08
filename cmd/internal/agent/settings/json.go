package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat edits a syntax tree that keeps all comments and white space.
type jsonFormat struct{}

func (jsonFormat) decode(text []byte) (values map[string]any, err error) {
	tree, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	if tree.Value.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	tree.Standardize()
	return values, json.Unmarshal(tree.Pack(), &values)
}

// parseJSON parses a copy of a text. It takes a blank one for an empty object.
func parseJSON(text []byte) (hujson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	return hujson.Parse(bytes.Clone(text))
}

func (jsonFormat) apply(text []byte, e Edit) ([]byte, error) {
	tree, _ := parseJSON(text)
	at := descend(&tree, e.Key[:e.Existed])
	name, value := "", e.Value
	if e.InList && e.Existed < len(e.Key) {
		value = []any{value}
	}
	for i := len(e.Key) - 1; i >= e.Existed; i-- {
		if name = e.Key[i]; i > e.Existed {
			value = map[string]any{name: value}
		}
	}
	l := layoutOf(text)
	if e.Existed == len(e.Key) && !e.InList {
		at.Value = l.encode(value, e.Existed)
		return tree.Pack(), nil
	}

	c := containerOf(at)
	item := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{Value: l.encode(value, e.Existed+1)}}
	comment, closing, spansLines := cutAtLastLine(c.end)
	before := c.before(&item)
	switch {
	case spansLines:
		*before, c.end = slices.Concat(comment, l.line(e.Existed+1)), closing
	case len(c.items) == 0 && len(c.end) == 0:
		*before, c.end = l.line(e.Existed+1), l.line(e.Existed)
	default:
		*before = []byte(" ")
	}
	if c.isObject {
		item.Value.BeforeExtra = []byte(" ")
	}
	if n := len(c.items); n > 0 && c.items[n-1].Value.AfterExtra != nil {
		item.Value.AfterExtra = []byte{} // which stands for a comma after the last item
	}
	c.items = append(c.items, item)
	c.store(at)
	return tree.Pack(), nil
}

func (f jsonFormat) undo(text []byte, e Edit) ([]byte, error) {
	tree, _ := parseJSON(text)
	if e.Existed == len(e.Key) && !e.InList {
		descend(&tree, e.Key).Value = layoutOf(text).encode(e.Replaced, e.Existed)
		return tree.Pack(), nil
	}
	empty := true
	if e.InList {
		values, _ := f.decode(text)
		list, _ := walk(values, e.Key)
		items, _ := list.([]any)
		empty = removeItem(descend(&tree, e.Key), indexOf(items, e.Value))
	}
	for i := len(e.Key) - 1; empty && i >= max(e.Existed, 0); i-- {
		parent := descend(&tree, e.Key[:i])
		empty = removeItem(parent, containerOf(parent).index(e.Key[i]))
	}
	return tree.Pack(), nil
}

// removeItem removes an item from an object or a list, keeps the comments around
// it, and reports whether nothing is left.
func removeItem(from *hujson.Value, i int) (empty bool) {
	c := containerOf(from)
	gone := c.items[i]
	comment, _, _ := cutAtLastLine(*c.before(&gone))
	next := &c.end
	if c.items = slices.Delete(c.items, i, i+1); i < len(c.items) {
		next = c.before(&c.items[i])
	} else if i > 0 && gone.Value.AfterExtra == nil {
		c.end, c.items[i-1].Value.AfterExtra = slices.Concat(c.items[i-1].Value.AfterExtra, c.end), nil
	} else if i > 0 && c.items[i-1].Value.AfterExtra == nil {
		c.items[i-1].Value.AfterExtra = []byte{}
	}
	if bytes.Contains(comment, []byte("//")) && !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
		comment = append(comment, '\n') // or the comment would swallow what follows
	}
	*next = slices.Concat(comment, *next)
	if empty = len(c.items) == 0 && len(bytes.TrimSpace(c.end)) == 0; empty {
		c.end = nil
	}
	c.store(from)
	return empty
}

// cutAtLastLine cuts comments and white space before their last line ending, unless
// that is inside a comment.
func cutAtLastLine(extra hujson.Extra) (before, rest hujson.Extra, found bool) {
	before = bytes.TrimRight(extra, " \t")
	if before, found = bytes.CutSuffix(before, []byte("\n")); found {
		before = bytes.TrimSuffix(before, []byte("\r"))
	}
	return slices.Clip(before), extra[len(before):], found
}

// descend returns the value at a key that exists.
func descend(v *hujson.Value, key []string) *hujson.Value {
	for _, name := range key {
		object, _ := v.Value.(*hujson.Object)
		v = &object.Members[containerOf(v).index(name)].Value
	}
	return v
}

// A container is an object or a list, in one shape. A list's items have no names.
type container struct {
	isObject bool
	items    []hujson.ObjectMember
	end      hujson.Extra // what stands before the closing bracket
}

func containerOf(v *hujson.Value) (c container) {
	switch v := v.Value.(type) {
	case *hujson.Object:
		return container{true, v.Members, v.AfterExtra}
	case *hujson.Array:
		for _, item := range v.Elements {
			c.items = append(c.items, hujson.ObjectMember{Value: item})
		}
		c.end = v.AfterExtra
	}
	return c
}

func (c container) store(v *hujson.Value) {
	if c.isObject {
		v.Value = &hujson.Object{Members: c.items, AfterExtra: c.end}
		return
	}
	list := &hujson.Array{AfterExtra: c.end}
	for _, item := range c.items {
		list.Elements = append(list.Elements, item.Value)
	}
	v.Value = list
}

// before returns the comments and white space that stand before an item.
func (c container) before(item *hujson.ObjectMember) *hujson.Extra {
	if c.isObject {
		return &item.Name.BeforeExtra
	}
	return &item.Value.BeforeExtra
}

// index returns the position of a name in an object. Of two, the last counts.
func (c container) index(name string) int {
	for i, item := range slices.Backward(c.items) {
		if literal, _ := item.Name.Value.(hujson.Literal); literal.String() == name {
			return i
		}
	}
	return -1
}

// A layout is how a file ends and indents its lines.
type layout struct{ newline, indent string }

func layoutOf(text []byte) layout {
	l := layout{newlineOf(text), "  "}
	for line := range strings.Lines(string(text)) {
		if rest := strings.TrimLeft(line, " \t"); rest != line && strings.HasPrefix(rest, `"`) {
			l.indent = line[:len(line)-len(rest)]
			break
		}
	}
	return l
}

// line returns the start of a new line at a depth.
func (l layout) line(depth int) hujson.Extra {
	return hujson.Extra(l.newline + strings.Repeat(l.indent, depth))
}

func (l layout) encode(value any, depth int) hujson.ValueTrimmed {
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	e.SetIndent(strings.Repeat(l.indent, depth), l.indent)
	_ = e.Encode(value) // it holds only what JSON can
	tree, _ := hujson.Parse([]byte(strings.ReplaceAll(text.String(), "\n", l.newline)))
	return tree.Value
}
