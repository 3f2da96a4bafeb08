package runner

import (
	"fmt"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/preview"
	"github.com/pannier/pannier/spill"
)

// pageBytes returns the size of the pages that a notice offers. It leaves room
// under the threshold for the line that says how to read on.
func pageBytes(threshold int) int { return min(max(threshold-1000, 512), 16<<10) }

// nextCommands returns the end of a notice: three commands that are ready to paste.
func nextCommands(ref spill.Ref, next spill.Next, pageBytes int, storeFlags []string) string {
	position := fmt.Sprintf("--offset %d", min(next.Offset, ref.Bytes-1))
	if next.Line > 0 && next.Line <= ref.Lines {
		position = fmt.Sprintf("--line %d --lines %d", next.Line, preview.PassageLines)
	}
	query := "-c " + ShellWords(next.Query)
	switch {
	case next.Query == "":
		query = `-R -r 'select(test("error"))'`
	case next.CSV:
		query = "--csv " + query
	}
	text := "[To read, search or query it:]\n"
	for _, command := range []string{
		"read --plain " + position,
		"grep -n -i 'error|fail'",
		"query " + query,
	} {
		text += fmt.Sprintf("pannier %s --max-bytes %d %s\n", command, pageBytes, ShellWords(append(storeFlags, string(ref.Locator))...))
	}
	return text
}

var readingCommand = lazy.Regexp(`(?s)\bpannier (read|grep|query|cat)\b.*(spill://|--all\b)`)

// readsSpill reports whether a command line prints part of a spill. A notice for
// that would only send the model round in a circle.
func readsSpill(command string) bool {
	return strings.Contains(command, "pannier ") && readingCommand().MatchString(command)
}

// ShellWords joins words for a POSIX shell, and quotes those that need it.
func ShellWords(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:-"
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
