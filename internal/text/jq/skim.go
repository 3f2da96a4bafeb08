package jq

import (
	"regexp"
	"slices"

	"github.com/itchyny/gojq"
)

// Most of a query's time goes into building its records, and most queries read only a
// few of their fields. Where those can be told from the expression, no others are built.

// unskimmable matches a query that takes records itself, or that may redefine a builtin.
var unskimmable = regexp.MustCompile(`(^|[^.\w"])(inputs?|def)\b`)

// wholeRecord names the function that gives all of the latest record. No query can spell it.
const wholeRecord = "whole record"

// skim has the input build only the fields that a query needs, if it can tell which.
// If the query starts with select and then needs whole records, skim rewrites it to
// build the rest of each record that passes.
func (e *evaluation) skim(query *gojq.Query) {
	if e.in.json == nil || e.job.NullInput || unskimmable.MatchString(e.job.Expression) {
		return
	}
	first := query
	for first.Op == gojq.OpPipe && first.Patterns == nil {
		first = first.Left
	}
	var all, tested fieldSet
	switch each, condition := argumentOf("map", first), argumentOf("select", first); {
	case e.job.Slurp:
		if each != nil && all.covers(each) {
			e.in.json.Skim(all)
		}
	case all.covers(query):
		e.in.json.Skim(all)
	case condition != nil && tested.covers(condition):
		e.in.json.Skim(tested)
		whole := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: wholeRecord}}}
		*first = gojq.Query{Left: new(*first), Op: gojq.OpPipe, Right: whole}
	}
}

// argumentOf returns the argument of q, if q is just a call of the named function with one.
func argumentOf(name string, q *gojq.Query) *gojq.Query {
	if t := q.Term; t != nil && t.Func != nil && t.Func.Name == name && len(t.Func.Args) == 1 && t.SuffixList == nil {
		return t.Func.Args[0]
	}
	return nil
}

// plainOperators use their operands' results, and not their input.
var plainOperators = []gojq.Operator{
	gojq.OpComma, gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod, gojq.OpAnd, gojq.OpOr, gojq.OpAlt,
	gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe,
}

// A fieldSet is the names that an expression reads of its input.
type fieldSet []string

// covers adds the fields that an expression reads, and reports whether it surely uses
// its input for nothing else. It knows just the common forms.
func (f *fieldSet) covers(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case q.Op == gojq.OpPipe && q.Patterns == nil:
		if condition := argumentOf("select", q.Left); condition != nil { // it passes its input on
			return f.covers(condition) && f.covers(q.Right)
		}
		return f.covers(q.Left)
	case q.Term == nil:
		return slices.Contains(plainOperators, q.Op) && f.covers(q.Left) && f.covers(q.Right)
	}
	for _, suffix := range q.Term.SuffixList {
		// In .a[.b], the second field is the input's too.
		if i := suffix.Index; i != nil && (!f.coversString(i.Str) || !f.covers(i.Start) || !f.covers(i.End)) {
			return false
		}
	}
	switch t := q.Term; t.Type {
	case gojq.TermTypeIndex:
		return t.Index.Start == nil && !t.Index.IsSlice && f.add(t.Index.Name, t.Index.Str)
	case gojq.TermTypeObject:
		return !slices.ContainsFunc(t.Object.KeyVals, func(member *gojq.ObjectKeyVal) bool {
			if member.Val == nil { // {a} is short for {a: .a}
				return !f.add(member.Key, member.KeyString)
			}
			return !f.coversString(member.KeyString) || !f.covers(member.KeyQuery) || !f.covers(member.Val)
		})
	case gojq.TermTypeArray:
		return f.covers(t.Array.Query)
	case gojq.TermTypeQuery:
		return f.covers(t.Query)
	case gojq.TermTypeUnary:
		return f.covers(&gojq.Query{Term: t.Unary.Term})
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber, gojq.TermTypeString:
		return f.coversString(t.Str)
	default:
		return false
	}
}

// coversString is covers for the expressions inside a string, which may be nil.
func (f *fieldSet) coversString(s *gojq.String) bool {
	return s == nil || !slices.ContainsFunc(s.Queries, func(q *gojq.Query) bool { return !f.covers(q) })
}

// add adds a field that is given by a bare name or else by a string, and reports whether that is a constant.
func (f *fieldSet) add(name string, quoted *gojq.String) bool {
	if quoted != nil {
		name = quoted.Str
	}
	*f = append(*f, name)
	return quoted == nil || quoted.Queries == nil
}
