package spill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
)

const grepDescription = `Search a long output saved under a spill:// locator, like grep -nE, ignoring colour codes. ` +
	`With no locator, it searches all the outputs saved in this session. ` +
	`Of a long line it shows the part around each match, with an offset for %s.`

type grepArguments struct {
	Locator      Locator `json:"locator,omitempty" about:"The spill:// locator, exactly as given."`
	Pattern      string  `json:"pattern" about:"An RE2 regular expression: a|b, no lookaround."`
	Fixed        bool    `json:"fixed,omitempty" about:"Take the pattern as plain text."`
	IgnoreCase   bool    `json:"ignore_case,omitempty"`
	Invert       bool    `json:"invert,omitempty" about:"Select lines that do not match."`
	OnlyMatching bool    `json:"only_matching,omitempty" about:"Show only the matched text."`
	Count        bool    `json:"count,omitempty" about:"Only count lines and occurrences."`
	Tally        bool    `json:"tally,omitempty" about:"Count each distinct matched text, with its first and last line."`
	Context      int     `json:"context,omitempty" about:"Lines to show around each match."`
	Before       int     `json:"before,omitempty" about:"Lines to show before each match."`
	After        int     `json:"after,omitempty" about:"Lines to show after each match."`
	MaxMatches   int64   `json:"max_matches,omitempty" about:"Show at most this many; 100 by default."`
	Last         int     `json:"last,omitempty" about:"Show only the last this many matches."`
	Offset       int64   `json:"offset,omitempty" about:"Search from this byte, as a reply gave it."`
	Cursor       string  `json:"cursor,omitempty" about:"With no locator, search on from here, as a reply gave it."`
}

const (
	defaultMaxMatches = 100
	// grepWrapper is room for what a reply says around its lines.
	grepWrapper = 360 + len(replacedNote)
)

func (t tools) grep(ctx context.Context, args grepArguments) (string, error) {
	if args.Pattern == "" {
		return "", errcode.New(errcode.SpillBadRequest, "give a pattern to search for, or use %s to read without one", t.store.toolNames.Read)
	}
	q := Query{
		Pattern: args.Pattern, Fixed: args.Fixed, IgnoreCase: args.IgnoreCase, Invert: args.Invert, OnlyMatching: args.OnlyMatching,
		Context: args.Context, Before: args.Before, After: args.After, Last: args.Last, Offset: args.Offset,
		MaxBytes: t.budget - grepWrapper,
	}
	most := cmp.Or(args.MaxMatches, max(defaultMaxMatches, int64(args.Last)))
	switch {
	case most < 0:
		return "", errcode.New(errcode.SpillBadRequest, "max_matches cannot be negative")
	case args.Locator == "" && (args.Count || args.Tally):
		return "", errcode.New(errcode.SpillBadRequest, "count and tally need a locator; search without them to find one")
	case args.Locator == "":
		q.MaxMatches = most
		return t.searchAll(ctx, q, args.Cursor)
	case args.Cursor != "":
		return "", errcode.New(errcode.SpillBadRequest, "a cursor is for a search with no locator; with one, use offset")
	case args.Tally:
		return t.tally(ctx, args.Locator, q, most)
	case args.Count:
		q.Last = 0
		return t.tally(ctx, args.Locator, q, 0)
	case args.Last > 0:
		q.Last = int(min(int64(args.Last), most))
	default:
		q.MaxMatches = most
	}
	return t.search(ctx, args.Locator, q)
}

func (t tools) search(ctx context.Context, loc Locator, q Query) (string, error) {
	result, err := t.store.Search(ctx, t.as, loc, q)
	if err != nil {
		return "", err
	}
	if result.Matches == 0 && result.EOF {
		return t.noMatch(ctx, loc, q), nil
	}
	notes := counts(q, result.Matches, result.Occurrences, result.EOF)
	notes.add(result.Skipped > 0, "Earlier matches not shown: %d.", result.Skipped)
	notes.add(result.ContextCut, contextCutNote)
	notes.add(result.TimedOut && !result.EOF, timedOutNote)
	notes.add(!result.EOF, searchOnNote, result.NextOffset)
	notes.add(result.EOF && result.Skipped == 0, "There are no more.")
	return notes.after(replyFormat(q).Format(result.Lines), anyLossy(result.Lines)), nil
}

func (t tools) searchAll(ctx context.Context, q Query, cursor string) (string, error) {
	result, err := t.store.SearchAll(ctx, t.as, q, cursor)
	if err != nil {
		return "", err
	}
	notes := footer{fmt.Sprintf("Matching lines: %d. Outputs searched: %d of %d, newest first.", result.Matches, result.Searched, result.Total)}
	notes.add(len(result.Damaged) > 0, "Too damaged to search: %d.", len(result.Damaged))
	notes.add(result.ContextCut, contextCutNote)
	notes.add(result.TimedOut, timedOutNote)
	notes.add(result.Cursor != "", `To search on, repeat the call with "cursor":%q.`, result.Cursor)
	if result.Cursor == "" && result.Matches == 0 {
		notes = append(notes, q.syntaxHints()...)
	}
	lossy := slices.ContainsFunc(result.Spills, func(m Matches) bool { return anyLossy(m.Lines) })
	return notes.after(replyFormat(q).FormatAll(result.Spills), lossy), nil
}

func replyFormat(q Query) GrepFormat {
	return GrepFormat{LineNumbers: true, Separators: max(q.Context, q.Before, q.After) > 0 && !q.OnlyMatching}
}

func anyLossy(lines []Line) bool {
	return slices.ContainsFunc(lines, func(line Line) bool { return line.Lossy })
}

// tally counts matches, and lists up to so many rows of distinct ones.
func (t tools) tally(ctx context.Context, loc Locator, q Query, rows int64) (string, error) {
	tally, err := t.store.tally(ctx, t.as, loc, q, rows > 0)
	if err != nil {
		return "", err
	}
	if tally.Lines == 0 && tally.EOF {
		return t.noMatch(ctx, loc, q), nil
	}
	var b strings.Builder
	notes := counts(q, tally.Lines, tally.Occurrences, tally.EOF)
	for i, value := range tally.Values {
		row := fmt.Sprintf("%d %s [lines %d to %d]\n", value.Count, value.Text, value.FirstLine, value.LastLine)
		if value.FirstLine == value.LastLine {
			row = fmt.Sprintf("%d %s [line %d]\n", value.Count, value.Text, value.FirstLine)
		}
		if int64(i) == rows || b.Len()+len(row) > q.MaxBytes {
			notes.add(true, "Distinct matches not shown: %d, with counts up to %d.", len(tally.Values)-i, value.Count)
			break
		}
		b.WriteString(row)
	}
	notes.add(tally.Untallied > 0, "There were too many to tally: %d occurrences of others are left out.", tally.Untallied)
	notes.add(!tally.EOF, searchOnNote, tally.NextOffset)
	notes.add(q.Last > 0, "Only the last matches were counted.")
	return notes.after(b.String(), strings.Contains(b.String(), "�")), nil
}

func (t tools) noMatch(ctx context.Context, loc Locator, q Query) string {
	reply := "No line matches."
	if q.Offset > 0 {
		reply = fmt.Sprintf("No line matches from offset %d on.", q.Offset)
	}
	return "[" + strings.TrimSpace(reply+" "+t.store.ExplainMiss(ctx, t.as, loc, q)) + "]"
}

// A footer is the sentences of a reply's last line.
type footer []string

const (
	contextCutNote = "Some context did not fit."
	timedOutNote   = "The search ran out of time."
	searchOnNote   = `To search on, repeat the call with "offset":%d.`
)

// counts starts the footer of a search of one spill.
func counts(q Query, lines, occurrences int64, complete bool) (f footer) {
	f.add(complete, "Matching lines: %d.", lines)
	f.add(!complete, "Matching lines so far: %d.", lines)
	f.add(occurrences > lines, "Occurrences in them: %d.", occurrences)
	f.add(q.Offset > 0, "This is from offset %d on.", q.Offset)
	return f
}

func (f *footer) add(applies bool, format string, args ...any) {
	if applies {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

// after returns a whole reply. If its body is lossy, the reply explains U+FFFD.
func (f footer) after(body string, lossy bool) string {
	if lossy {
		body += replacedNote
	}
	return body + "[" + strings.Join(f, " ") + "]"
}
