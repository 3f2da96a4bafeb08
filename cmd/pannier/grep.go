package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

// The exit statuses of grep(1).
const (
	exitNoMatch     = 1
	exitGrepTrouble = 2
)

// leastGrepBytes leaves room for some text beside a line's number and offset.
const leastGrepBytes = 256

type grepFlags struct {
	patterns                     []string
	query                        spill.Query
	format                       spill.GrepFormat
	context                      int
	maxCount                     int64
	cursor                       string
	count, quiet, wholeLine, all bool
}

func (a *app) grepCommand() *cobra.Command {
	var g grepFlags
	cmd := &cobra.Command{
		Use:   "grep [flags] PATTERN {LOCATOR | --all}",
		Short: "Search a spill or a whole session, as grep -E does",
		Long: `Print the lines of a spill that match an RE2 pattern, as grep -aE would. A line
also matches if it does as it is shown: without colour codes, with a \r starting
or ending a line, and with the escapes of JSON strings decoded. The exit status
is 0 if a line matched, 1 if none did, and 2 for trouble.

With --max-bytes, the output is one page for a model: it has no colour codes, a
long line is cut down to the parts around its matches, and stderr says how to
go on. With --json, the result is such a page of up to 64 MiB, as one object.
With --all, it is such a page from all of a session's spills, newest first, with
each one's lines under its locator.`,
		Example: `  pannier grep -n -i -C 2 'fatal|panic' spill://build-42/9f2c…
  pannier grep -c -F -e '--- FAIL' spill://build-42/9f2c…
  pannier grep -n --max-bytes 16384 --as build-42 --all error`,
		Args: func(cmd *cobra.Command, args []string) error {
			needsPattern, needsLocator := len(g.patterns) == 0, !g.all
			return cobra.ExactArgs(countTrue(needsPattern, needsLocator))(cmd, args)
		},
		PreRunE: func(cmd *cobra.Command, _ []string) error { return atLeast(leastGrepBytes, cmd, "max-bytes") },
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(g.patterns) == 0 {
				g.patterns, args = args[:1], args[1:]
			}
			if err := g.complete(cmd); err != nil {
				return err
			}
			r, err := a.reading(cmd.Context(), args)
			if err != nil {
				return exitError{exitGrepTrouble, err}
			}
			if g.maxCount == 0 && cmd.Flag("max-count").Changed {
				return exitError{status: exitNoMatch}
			}
			switch matched, err := a.grep(cmd.Context(), r, g); {
			case err != nil:
				return exitError{exitGrepTrouble, err}
			case matched:
				return nil
			case !g.quiet:
				if hint := r.spills.ExplainMiss(cmd.Context(), r.scope, r.locator, g.query); hint != "" {
					a.note("no line matches. %s", hint)
				}
			}
			return exitError{status: exitNoMatch}
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&g.patterns, "regexp", "e", nil, "search for `PATTERN`, in place of the first argument; may be repeated")
	flags.BoolVarP(&g.query.IgnoreCase, "ignore-case", "i", false, "ignore case")
	flags.BoolVarP(&g.query.Fixed, "fixed-strings", "F", false, "take the pattern as plain text")
	flags.BoolP("extended-regexp", "E", false, "take the pattern as a regular expression (the default)")
	flags.BoolVarP(&g.query.Word, "word-regexp", "w", false, "match only whole words")
	flags.BoolVarP(&g.query.Invert, "invert-match", "v", false, "select the lines that do not match")
	flags.BoolP("perl-regexp", "P", false, "as -E; lookaround and backreferences are refused")
	flags.BoolP("text", "a", false, "take binary data as text (the default)")
	flags.BoolVarP(&g.wholeLine, "line-regexp", "x", false, "match only whole lines")
	flags.BoolVar(&g.query.AsStored, "as-stored", false, "match only the stored bytes, colour codes and all")
	flags.BoolVar(&g.all, "all", false, "search all that the session may read, in place of one spill")
	flags.StringVar(&g.cursor, "cursor", "", "with --all, search on from where the last page ended")
	flags.BoolVarP(&g.count, "count", "c", false, "print only the number of matching lines")
	flags.BoolVarP(&g.quiet, "quiet", "q", false, "print nothing, and stop at the first match")
	flags.BoolVarP(&g.query.OnlyMatching, "only-matching", "o", false, "print each match in place of its line")
	flags.BoolVarP(&g.format.LineNumbers, "line-number", "n", false, "print line numbers")
	flags.IntVarP(&g.context, "context", "C", 0, "print `N` lines around each match")
	flags.IntVarP(&g.query.Before, "before-context", "B", 0, "print `N` lines before each match")
	flags.IntVarP(&g.query.After, "after-context", "A", 0, "print `N` lines after each match")
	flags.Int64VarP(&g.maxCount, "max-count", "m", 0, "stop after `N` matching lines")
	flags.IntVar(&g.query.MaxBytes, "max-bytes", 0, "print one page of at most `N` bytes")
	flags.Int64Var(&g.query.Offset, "offset", 0, "search from byte `B` on, such as the JSON's nextOffset")
	cmd.MarkFlagsMutuallyExclusive("fixed-strings", "perl-regexp")
	cmd.MarkFlagsMutuallyExclusive("all", "offset")
	cmd.MarkFlagsMutuallyExclusive("all", "count")
	return a.readsSpills(cmd)
}

// complete fills in the parts of the query that depend on more than one flag.
func (g *grepFlags) complete(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	if given("cursor") && !g.all {
		return usagef("--cursor needs --all; in one spill, use --offset")
	}
	g.query.Pattern = strings.Join(g.patterns, "\n")
	if g.wholeLine {
		if g.query.Fixed {
			g.query.Pattern, g.query.Fixed = regexp.QuoteMeta(g.query.Pattern), false
		}
		g.query.Pattern = "^(?:" + strings.ReplaceAll(g.query.Pattern, "\n", ")$\n^(?:") + ")$"
	}
	g.query.MaxMatches = max(0, g.maxCount) // to grep, -m -1 is no limit
	if !given("before-context") {
		g.query.Before = g.context
	}
	if !given("after-context") {
		g.query.After = g.context
	}
	g.format.Separators = given("context") || given("before-context") || given("after-context")
	return nil
}

// grep prints what the flags ask for, and reports whether any line matched.
func (a *app) grep(ctx context.Context, r reading, g grepFlags) (bool, error) {
	switch {
	case g.all:
		return a.grepAll(ctx, r, g.paged())
	case g.quiet:
		g.query.MaxMatches = 1
		n, err := r.spills.Count(ctx, r.scope, r.locator, g.query)
		return n > 0, err
	case g.count:
		n, err := r.spills.Count(ctx, r.scope, r.locator, g.query)
		if err != nil {
			return false, err
		}
		return n > 0, a.print(map[string]int64{"matches": n}, fmt.Sprint(n))
	case a.json || g.query.MaxBytes > 0:
		return a.grepPage(ctx, r, g.paged())
	}
	n, err := r.spills.Grep(ctx, a.stdout, r.scope, r.locator, g.query, g.format)
	return n > 0, err
}

// paged returns the flags for a search whose result has a budget.
func (g grepFlags) paged() grepFlags {
	g.query.MaxBytes = cmp.Or(g.query.MaxBytes, 64<<20)
	// The budget has room for separators only between lines of context.
	g.format.Separators = max(g.query.Before, g.query.After) > 0 && !g.query.OnlyMatching
	return g
}

// grepPage prints the matches that fit a budget, as JSON or for a model.
func (a *app) grepPage(ctx context.Context, r reading, g grepFlags) (bool, error) {
	result, err := r.spills.Search(ctx, r.scope, r.locator, g.query)
	if err != nil {
		return false, err
	}
	if a.json {
		return result.Matches > 0, printJSON(a.stdout, result)
	}
	_, err = io.WriteString(a.stdout, g.format.Format(result.Lines))
	if result.ContextCut {
		a.note("some context did not fit")
	}
	if !result.EOF {
		a.note("there may be more matches; to search on, repeat the command with --offset %d", result.NextOffset)
	}
	return result.Matches > 0, err
}

// grepAll is grepPage for all of a session's spills.
func (a *app) grepAll(ctx context.Context, r reading, g grepFlags) (bool, error) {
	if g.quiet {
		g.query.MaxMatches = 1
	}
	result, err := r.spills.SearchAll(ctx, r.scope, g.query, g.cursor)
	switch {
	case err != nil || g.quiet && result.Matches > 0:
		return result.Matches > 0, err
	case a.json && !g.quiet:
		err = printJSON(a.stdout, result)
	default:
		_, err = io.WriteString(a.stdout, g.format.FormatAll(result.Spills))
		if result.ContextCut {
			a.note("some context did not fit")
		}
		if result.Total == 0 {
			a.note("the session %s has no spills; name another with --as", r.scope.Session())
		}
		if result.Cursor != "" {
			a.note("there may be more matches; to search on, repeat the command with --cursor %s", result.Cursor)
		}
	}
	if err == nil && len(result.Damaged) > 0 {
		err = errcode.New(errcode.SpillDigestMismatch, "%d spills are too damaged to be searched, such as %s", len(result.Damaged), result.Damaged[0])
	}
	return result.Matches > 0, err
}
