package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/preview"
	"github.com/pannier/pannier/spill"
)

// The notices of the run command differ from the library's in two ways. They
// begin with how the command ended, and they name commands in place of tools.

func (a *app) savedNotice(seen *preview.Builder, budget int, ending string, ref spill.Ref) string {
	kept := fmt.Sprintf(" in %d lines, saved whole", ref.Lines)
	if lost := seen.Size() - ref.Bytes; lost > 0 {
		kept = fmt.Sprintf(", over the limit: the last %d were not kept. The first %d, in %d lines, are saved", lost, ref.Bytes, ref.Lines)
	}
	heading := fmt.Sprintf("[%s Output of %d bytes%s as %s]\n", ending, seen.Size(), kept, ref.Locator)
	return seen.Notice(budget, heading, func(next preview.Next) string { return a.nextCommands(ref, next) })
}

func unsavedNotice(seen *preview.Builder, budget int, ending string, why errcode.Code) string {
	heading := fmt.Sprintf("[%s Output of %d bytes could not be saved (%s).]\n", ending, seen.Size(), string(why))
	return seen.Notice(budget, heading, func(preview.Next) string { return "[The rest was not kept and cannot be read.]\n" })
}

// nextCommands returns the end of a notice: three commands that are ready to paste.
func (a *app) nextCommands(ref spill.Ref, next preview.Next) string {
	position := fmt.Sprintf("--offset %d", min(next.Offset, ref.Bytes-1))
	if next.Line > 0 && next.Line <= ref.Lines {
		position = fmt.Sprintf("--line %d --lines %d", next.Line, preview.PassageLines)
	}
	query := "-c " + shellWord(next.Query)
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
		text += fmt.Sprintf("pannier %s --max-bytes 16384%s %s\n", command, a.storeFlags(), ref.Locator)
	}
	return text
}

// storeFlags returns the flags that lead to the same store from any shell and
// folder. A store's URL holds no credential: one that did would not have opened.
func (a *app) storeFlags() (flags string) {
	if location := a.store; location != "" {
		if absolute, err := filepath.Abs(location); err == nil && isFolder(location) {
			location = absolute
		}
		flags += " --store " + shellWord(location)
	}
	if a.tenant != "default" {
		flags += " --tenant " + shellWord(a.tenant)
	}
	return flags
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// shellWord quotes text for a POSIX shell, if it needs it.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
