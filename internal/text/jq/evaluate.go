package jq

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/pannier/pannier/errcode"
)

// prelude defines the functions of jq that models use and gojq leaves out.
const prelude = `
	def keys_unsorted: keys;
	def leaf_paths: paths(scalars);
	def input_filename: null;
	def debug: .; def debug(message): .; def stderr: .;`

// An evaluation is a job that is running.
type evaluation struct {
	job    Job
	in     *input
	out    *output
	failed failures
}

// evaluate runs the job on each input. Like jq, it goes on to the next input
// when the expression fails, and stops when the input itself is malformed.
func evaluate(job Job, text io.Reader, out *output) error {
	e := evaluation{job: job, in: newInput(job, text, out.warn), out: out}
	code, err := e.compile()
	if err != nil {
		return err
	}
	for results := code.Run(nil); ; {
		result, ok := results.Next()
		// An expression can catch an error of the input, and would then give a
		// result for only a part of it.
		if !ok || e.in.err != nil {
			break
		}
		// Only a halt gets past the loop over the inputs.
		if halt, halted := result.(*gojq.HaltError); halted {
			if halt.Value() != nil {
				e.failed.add(halt.Value(), e.in.records)
			}
			break
		}
		if out.write(result) != nil {
			break
		}
	}
	for _, note := range e.in.notes() {
		out.warn(note)
	}
	return cmp.Or(e.in.err, e.failed.err(e.in.records, job))
}

// compile returns the expression inside a loop over the inputs, which is much
// faster than starting it for each. It gives the expression no loader, so that it
// can read no module, file or environment variable.
func (e *evaluation) compile() (*gojq.Code, error) {
	query, err := gojq.Parse(e.job.Expression)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, errcode.New(errcode.SpillBadRequest, "the query is not valid jq: %s, at byte %d", clip(err.Error()), syntax.Offset)
	}
	if err != nil || len(query.Imports) > 0 || query.Term == nil && query.Right == nil {
		return nil, errcode.New(errcode.SpillBadRequest, "the query must be one jq expression, with no module")
	}
	definitions := prelude
	if rows := e.in.table; rows != nil {
		rows.Fields, rows.Sought = fieldsRead(query, e.job.Expression), adaptComparisons(query)
		definitions += tablePrelude()
	} else {
		watchComparisons(query)
	}
	e.skim(query)
	loop, _ := gojq.Parse(definitions + "_each | try . catch _failed") // made of constants
	loop.Right.Term.Try.Body = query
	code, err := gojq.Compile(loop, gojq.WithInputIter(e.in),
		gojq.WithIterFunction("_each", 0, 0, func(any, []any) gojq.Iter {
			if e.job.NullInput {
				return gojq.NewIter[any](nil)
			}
			return e.in
		}),
		gojq.WithIterFunction("_failed", 0, 0, func(cause any, _ []any) gojq.Iter {
			e.failed.add(cause, e.in.records)
			return gojq.NewIter[any]()
		}),
		gojq.WithFunction(wholeRecord, 0, 0, func(any, []any) any { return e.in.json.Whole() }),
		gojq.WithFunction("_text", 0, 0, e.asText),
		gojq.WithFunction("_watched", 0, 0, e.warnIfText),
	)
	if err != nil {
		return nil, errcode.New(errcode.SpillBadRequest, "the query cannot be run: %s", clip(err.Error()))
	}
	return code, nil
}

// failures counts the records on which the expression failed.
type failures struct {
	count, firstRecord int64
	first              string
}

func (f *failures) add(cause any, record int64) {
	if f.count++; f.count == 1 {
		text, ok := cause.(string)
		if !ok {
			text = gojq.Preview(cause)
		}
		f.first, f.firstRecord = clip(text), record
	}
}

func (f *failures) err(records int64, job Job) error {
	switch {
	case f.count == 0:
		return nil
	case records <= 1 || job.Slurp || job.NullInput:
		return errcode.New(errcode.QueryFailed, "the query failed: %s", f.first)
	case f.count == records:
		return errcode.New(errcode.QueryFailed,
			"the query failed on each of the %d records: %s. It gets one record at a time; slurp gives it one array of them all", records, f.first)
	}
	return errcode.New(errcode.QueryFailed, "the query failed on %d of %d records, first on record %d: %s", f.count, records, f.firstRecord, f.first)
}

// clip shortens an error's text, which can quote a whole value.
func clip(text string) string {
	const longest = 300
	if len(text) > longest {
		text = text[:cutPoint(text, longest)] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// cutPoint returns n, or the start of the character that spans it.
func cutPoint[T string | []byte](text T, n int) int {
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return n
}
