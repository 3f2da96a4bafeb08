package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/modeltool"
	"github.com/pannier/pannier/internal/text/shown"
	"github.com/pannier/pannier/spill"
)

const description = `Run jq on a spill:// output of JSON, JSON Lines, CSV or plain lines. ` +
	`The query gets one record at a time; to count, sum or group, set slurp. Object keys come sorted.`

type arguments struct {
	Locator   spill.Locator `json:"locator" about:"The spill:// locator."`
	Query     string        `json:"query" about:"A jq expression."`
	Format    string        `json:"format,omitempty" about:"json (default); csv, also for TSV and Markdown: each row is an object; or lines."`
	Slurp     bool          `json:"slurp,omitempty" about:"Get all records as one array (jq -s)."`
	NullInput bool          `json:"null_input,omitempty" about:"Get the records from inputs (jq -n)."`
	Raw       bool          `json:"raw,omitempty" about:"Print strings unquoted (jq -r)."`
}

// otherNames maps what a model may call a format onto its name.
var otherNames = strings.NewReplacer("tsv", "csv", "markdown", "csv", "jsonl", "json")

// Tool returns query_spill, bound to a scope. It takes its name from the store's
// [spill.ToolNames], and its replies fit the store's PageBytes.
func (r *Runner) Tool(as spill.Scope) spill.Tool {
	return spill.Tool(modeltool.New(r.spills.ToolNames().Query, description, func(ctx context.Context, args arguments) (string, error) {
		page := r.spills.Limits().PageBytes
		var results bytes.Buffer
		summary, err := r.run(ctx, &results, as, args.Locator, Request{
			Expression: args.Query, Format: Format(otherNames.Replace(strings.ToLower(args.Format))),
			Slurp: args.Slurp, NullInput: args.NullInput, Raw: args.Raw, Compact: true, MaxBytes: int64(page),
		}, true)
		// What a query found before it failed is worth having, with the failure.
		partial := results.Len() > 0 && (errcode.Of(err) == errcode.QueryFailed || errcode.Of(err) == errcode.QueryTooCostly)
		if err != nil && !partial {
			if coded, ok := errors.AsType[*errcode.Error](err); ok && len(summary.Warnings) > 0 { // they may explain it
				err = errcode.New(coded.Code, "%s. %s", coded.Message, strings.TrimSuffix(strings.Join(summary.Warnings, " "), "."))
			}
			return "", err
		}
		return reply(results.Bytes(), summary, err, page), nil
	}))
}

const (
	cutInside = "\n[Cut: the first result is longer than a page. Select less of it; keys and length show its shape.]"
	cutAfter  = "\n[Cut after %d lines; there is more. Select fewer fields, count or group, or slice with slurp.]"
)

// reply fits the results, and all that must be said about them, into a page.
func reply(results []byte, summary Summary, failure error, page int) string {
	var notes []byte
	if failure != nil {
		notes = fmt.Appendf(notes, "\n[These results are incomplete. %s]", modeltool.ErrorReply(failure))
	}
	for _, warning := range summary.Warnings {
		notes = fmt.Appendf(notes, "\n[%s]", warning)
	}
	footer, _ := shown.Text(notes[:shown.FitHead(notes, page*3/4)])
	if len(results) == 0 {
		return "[The query gave no results.]" + footer
	}

	results = bytes.TrimSuffix(results, []byte("\n"))
	if room := page - len(footer); summary.Cut || shown.FitHead(results, room) < len(results) {
		fits := shown.FitHead(results, room-len(cutInside)-len("9999999"))
		cut := cutInside
		if fits == len(results) && summary.Results > 0 {
			cut = fmt.Sprintf(cutAfter, bytes.Count(results, []byte("\n"))+1)
		} else if end := bytes.LastIndexByte(results[:fits], '\n'); end > 0 {
			fits, cut = end, fmt.Sprintf(cutAfter, bytes.Count(results[:end], []byte("\n"))+1)
		}
		results, footer = results[:fits], cut+footer
	}
	text, _ := shown.Text(results)
	return text + footer
}
