// Package query runs jq over a spill of JSON, JSON Lines, CSV or plain lines. It
// is apart from package spill so that a host that does not want jq does not link it.
//
// A model can be left to write the queries. They read no environment variable,
// file or module, and each runs in a child process that is stopped when it uses
// too much time or memory. The child is the host's own program, started again:
// the init functions of its packages may run, and its main function does not.
//
// The engine is gojq, which differs from jq mainly in that it sorts the keys of
// objects and uses Go's regular expressions.
package query

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/jq"
	"github.com/pannier/pannier/spill"
)

// A Format says how a spill is divided into the records that a query gets.
type Format string

// The formats.
const (
	// JSON is one value, or many in a row, as in JSON Lines. Lines of other text
	// around them are left out.
	JSON Format = jq.JSON
	// Lines makes each line a string, as jq -R does.
	Lines Format = jq.Lines
	// CSV makes each row an object, by the names in the header, with numbers in
	// the columns that hold them. It also reads TSV and Markdown tables.
	CSV Format = jq.CSV
)

// A Request is a jq expression, with jq's options.
type Request struct {
	Expression string
	Format     Format // JSON if empty

	Slurp     bool // -s: the input is one array of all the records, or one string of all the lines
	NullInput bool // -n: the input is null, and `inputs` gives the records
	Raw       bool // -r: a result that is a string is written without quotes
	Compact   bool // -c: each result is on one line

	// MaxBytes, unless it is 0, ends the query at the first result that would take
	// the output past it. If that is the very first result, its start is written.
	MaxBytes int64
}

// A Summary describes the output of a query.
type Summary struct {
	Results int64 `json:"results"` // those written whole
	Cut     bool  `json:"cut"`     // the output stops at MaxBytes, and there is more

	// Warnings say what was left out of the text or assumed about it. Show them
	// to the model with the results.
	Warnings []string `json:"warnings,omitempty"`
}

// Limits bound each query. A field that is not positive means its default.
type Limits struct {
	// Memory is the most that a query may use: 4 GiB. It is allowed 128 MiB at
	// first, and more in step with the text that it has read.
	Memory int64

	// MaxDocumentBytes is the longest record, or the longest text that can be
	// slurped: 128 MiB. JSON usually takes 5 to 15 times its length in memory.
	MaxDocumentBytes int64

	// Timeout is how long a query may compute: 10 seconds. It gets one more second
	// for every 2 MiB that it reads. Waiting for the store does not count.
	Timeout time.Duration
}

// maxExpressionBytes is far more than anyone writes by hand.
const maxExpressionBytes = 64 << 10

// A Runner runs queries on one tenant's spills. It is safe for concurrent use.
type Runner struct {
	spills *spill.Store
	limits Limits
}

// New returns a runner. It is cheap enough to call for each request.
func New(spills *spill.Store, l Limits) *Runner {
	return &Runner{spills: spills, limits: Limits{
		Memory:           cmp.Or(max(l.Memory, 0), 4<<30),
		MaxDocumentBytes: min(cmp.Or(max(l.MaxDocumentBytes, 0), 128<<20), 1<<40),
		Timeout:          cmp.Or(max(l.Timeout, 0), 10*time.Second),
	}}
}

// Run writes a query's results to w as jq prints them, and renews the spill.
//
// It fails with SPILL_BAD_REQUEST if the request is malformed, with
// QUERY_TOO_COSTLY past a limit, and with QUERY_FAILED if the text is not in the
// format or the expression fails. As in jq, a failure on one record does not stop
// the others, so results may have been written when there is an error.
func (r *Runner) Run(ctx context.Context, w io.Writer, as spill.Scope, loc spill.Locator, req Request) (Summary, error) {
	return r.run(ctx, w, as, loc, req, false)
}

// run is [Runner.Run], with the choice of slurping lines into an array, and not into one string as jq does.
func (r *Runner) run(ctx context.Context, w io.Writer, as spill.Scope, loc spill.Locator, req Request, linesAsArray bool) (Summary, error) {
	format := cmp.Or(req.Format, JSON)
	switch {
	case format != JSON && format != Lines && format != CSV:
		return Summary{}, errcode.New(errcode.SpillBadRequest, "the format must be json, lines or csv; csv also reads TSV and Markdown tables")
	case strings.TrimSpace(req.Expression) == "" || len(req.Expression) > maxExpressionBytes:
		return Summary{}, errcode.New(errcode.SpillBadRequest, `the query must be a jq expression of at most %d bytes, such as "."`, maxExpressionBytes)
	case req.MaxBytes < 0:
		return Summary{}, errcode.New(errcode.SpillBadRequest, "the limit on the output must not be negative")
	}
	summary, err := jq.Run(ctx, jq.Job{
		Expression: req.Expression, Format: string(format), MaxBytes: req.MaxBytes,
		Whole: req.Slurp && format == Lines && !linesAsArray,
		Slurp: req.Slurp, NullInput: req.NullInput, Raw: req.Raw, Compact: req.Compact,
		Memory: r.limits.Memory, MaxDocumentBytes: r.limits.MaxDocumentBytes, Timeout: r.limits.Timeout,
	}, func(ctx context.Context) (io.ReadCloser, error) { return r.spills.Read(ctx, as, loc) }, w)
	return Summary(summary), err
}
