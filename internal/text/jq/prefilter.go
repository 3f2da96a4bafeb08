package jq

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/itchyny/gojq"
)

// Most of a query's time goes into building its records, and a query that starts with
// select throws most of them away. So its condition is first tried on a record that has
// only the fields which the condition reads. A record that passes is then built whole,
// and the query runs on it as usual.

// unrepeatable matches a query whose condition might not be safe to run twice, or
// whose select might not be the builtin.
var unrepeatable = regexp.MustCompile(`(^|[^.\w"])(inputs?|halt|halt_error|def)\b`)

// prefilter returns the jq that goes between the records and the query, if any.
func (e *evaluation) prefilter(query *gojq.Query) string {
	if e.in.json == nil || e.job.Slurp || e.job.NullInput || unrepeatable.MatchString(e.job.Expression) {
		return ""
	}
	for query.Op == gojq.OpPipe && query.Patterns == nil {
		query = query.Left
	}
	if query.Term == nil || query.Term.Func == nil || query.Term.Func.Name != "select" || len(query.Term.Func.Args) != 1 {
		return ""
	}
	condition, fields := query.Term.Func.Args[0], []string{}
	if !readsOnlyFields(condition, &fields) {
		return ""
	}
	e.in.json.Skim(fields)
	// A record on which the condition fails passes, so that the query reports the failure.
	return fmt.Sprintf(" | select(try (%s) catch true) | _whole", condition)
}

// wholeRecord is _whole. It gives each record once, even if the condition passed it several times.
func (e *evaluation) wholeRecord(any, []any) gojq.Iter {
	if e.completed == e.in.records {
		return gojq.NewIter[any]()
	}
	e.completed = e.in.records
	return gojq.NewIter(e.in.json.Whole())
}

// plainOperators use their operands' results, and not their input.
var plainOperators = []gojq.Operator{
	gojq.OpComma, gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod, gojq.OpAnd, gojq.OpOr, gojq.OpAlt,
	gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe,
}

// readsOnlyFields reports whether an expression surely uses its input only to read
// fields by name, and collects those. It knows just the common forms.
func readsOnlyFields(q *gojq.Query, fields *[]string) bool {
	switch {
	case q == nil:
		return true
	case q.Op == gojq.OpPipe:
		return q.Patterns == nil && readsOnlyFields(q.Left, fields)
	case q.Term == nil:
		return slices.Contains(plainOperators, q.Op) && readsOnlyFields(q.Left, fields) && readsOnlyFields(q.Right, fields)
	}
	for _, suffix := range q.Term.SuffixList {
		// In .a[.b], the second field is the input's too.
		if i := suffix.Index; i != nil && (!isConstant(i.Str) || !readsOnlyFields(i.Start, fields) || !readsOnlyFields(i.End, fields)) {
			return false
		}
	}
	switch t := q.Term; t.Type {
	case gojq.TermTypeIndex:
		if name := t.Index.Name; t.Index.Str != nil {
			*fields = append(*fields, t.Index.Str.Str)
		} else {
			*fields = append(*fields, name)
		}
		return t.Index.Start == nil && !t.Index.IsSlice && isConstant(t.Index.Str)
	case gojq.TermTypeQuery:
		return readsOnlyFields(t.Query, fields)
	case gojq.TermTypeUnary:
		return readsOnlyFields(&gojq.Query{Term: t.Unary.Term}, fields)
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber, gojq.TermTypeString:
		return isConstant(t.Str)
	default:
		return false
	}
}

func isConstant(s *gojq.String) bool { return s == nil || s.Queries == nil }
