package jq

import (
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

// compile gives the expression no loader, so it can read no module, file or
// environment variable.
func compile(expression string, in *input) (*gojq.Code, error) {
	parsed, err := gojq.Parse(expression)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, errcode.New(errcode.SpillBadRequest, "the query is not valid jq: %s, at byte %d", clip(err), syntax.Offset)
	}
	var code *gojq.Code
	if err == nil {
		definitions, options := prelude, []gojq.CompilerOption{gojq.WithInputIter(in)}
		if in.table != nil {
			in.table.Fields, in.table.Sought = fieldsRead(parsed, expression), adaptComparisons(parsed)
			definitions, options = definitions+tablePrelude(), append(options, asText(in.table))
		}
		defined, _ := gojq.Parse(definitions + ".") // a constant
		parsed.FuncDefs = append(defined.FuncDefs, parsed.FuncDefs...)
		code, err = gojq.Compile(parsed, options...)
	}
	if err != nil {
		return nil, errcode.New(errcode.SpillBadRequest, "the query cannot be run: %s", clip(err))
	}
	return code, nil
}

// evaluate runs the job on each input. Like jq, it goes on to the next input
// when the expression fails, and stops when the input itself is malformed.
func evaluate(job Job, text io.Reader, out *output) error {
	in := newInput(job, text, out.warn)
	code, err := compile(job.Expression, in)
	if err != nil {
		return err
	}
	var values gojq.Iter = in
	if job.NullInput {
		values = gojq.NewIter[any](nil)
	}
	var failed failures
	for value, ok := values.Next(); ok && in.err == nil; value, ok = values.Next() {
		err := runOnce(code, value, in, out)
		halt, halted := errors.AsType[*gojq.HaltError](err)
		if halted && halt.Value() == nil || errors.Is(err, errFull) {
			break
		}
		if err != nil {
			failed.add(err, in.records)
		}
		if halted {
			break
		}
	}
	for _, note := range in.notes() {
		out.warn(note)
	}
	if in.err != nil {
		return in.err
	}
	return failed.err(in.records, job)
}

func runOnce(code *gojq.Code, value any, in *input, out *output) error {
	for results := code.Run(value); ; {
		result, ok := results.Next()
		// An expression can catch an error of the input, and would then give a
		// result for only a part of it.
		if !ok || in.err != nil {
			return nil
		}
		if err, ok := result.(error); ok {
			return err
		}
		if err := out.write(result); err != nil {
			return err
		}
	}
}

// failures counts the records on which the expression failed.
type failures struct {
	count, firstRecord int64
	first              string
}

func (f *failures) add(err error, record int64) {
	if f.count++; f.count == 1 {
		f.first, f.firstRecord = clip(err), record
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
func clip(err error) string {
	const longest = 300
	text := err.Error()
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
