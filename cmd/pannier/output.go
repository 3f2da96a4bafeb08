package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// printJSON writes v as one line.
func printJSON[T any](w io.Writer, v T) error {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e.Encode(v)
}

// print writes a command's result to stdout: with --json the value, and otherwise the lines.
func (a *app) print(value any, lines ...string) error {
	if a.json {
		return printJSON(a.stdout, value)
	}
	_, err := io.WriteString(a.stdout, strings.Join(append(lines, ""), "\n"))
	return err
}

// linesOf returns a line for each item.
func linesOf[T any](items []T, line func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, line(item))
	}
	return lines
}

// note tells the user something on stderr, in one line.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, "pannier:", oneLine(fmt.Sprintf(format, args...)))
}

// report prints a failure as "pannier: CODE: message".
func (a *app) report(err error) {
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		coded = &errcode.Error{Code: ioFailed, Message: err.Error()}
	}
	a.note("%v", coded)
}

// oneLine replaces control characters with spaces, so that a file's name or a
// server's message cannot act on a terminal or forge a line of a log.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "?"), func(r rune) bool {
		return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

func describeTally(t store.Tally) string {
	return fmt.Sprintf("%s (%s)", english.Plural(int(t.Objects), "object", ""), humanize.IBytes(uint64(t.Bytes)))
}
