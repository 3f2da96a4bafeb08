package jq

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// Whoever writes a query on a table cannot always know which columns hold numbers,
// and jq compares a string with a number without complaint: every string is greater.
// So a cell is text where the query treats it as text, and a number where the query
// compares it with one.

// textFunctions are the builtins that take only strings.
var textFunctions = strings.Fields(`test(a) test(a;b) match(a) match(a;b) capture(a) scan(a) split(a) splits(a) sub(a;b) gsub(a;b)
	startswith(a) endswith(a) ltrimstr(a) rtrimstr(a) trim ascii_downcase ascii_upcase`)

// tablePrelude makes each of textFunctions take a number as text, and IN compare a cell
// with each value in that value's type.
func tablePrelude() string {
	prelude := `def _number: if type != "string" then . elif . == "" then null elif test("^[-+]?[0-9]+$") then tonumber
		else error("the text \(tojson) is compared with a number") end;
		def IN(values): [., _text, (strings | tonumber?)] as $forms | any(values == $forms[]; .);
		def IN(cells; values): . as $row | any(cells | IN($row | values); .);`
	for _, f := range textFunctions {
		prelude += fmt.Sprintf("def _plain_%[1]s: %[1]s; def %[1]s: _text | _plain_%[1]s;", f)
	}
	return prelude
}

// asText implements _text. It writes a cell as its table does, without thousands separators.
func (e *evaluation) asText(value any, _ []any) any {
	switch value := value.(type) {
	case nil:
		return ""
	case json.Number:
		if e.in.table != nil && e.in.table.DecimalComma() {
			return strings.Replace(string(value), ".", ",", 1)
		}
		return string(value)
	case bool:
		return strconv.FormatBool(value)
	}
	return value
}

// warnIfText implements _watched. It passes on a value that is about to be ordered against a number.
func (e *evaluation) warnIfText(value any, _ []any) any {
	if _, isText := value.(string); isText {
		e.out.warn("A string was compared with a number, and in jq every string is greater. Convert it with tonumber.")
	}
	return value
}

func isOrdering(op gojq.Operator) bool {
	return op == gojq.OpLt || op == gojq.OpLe || op == gojq.OpGt || op == gojq.OpGe
}

// watchComparisons rewrites a query on JSON to warn when it orders a string against a
// number. Unlike a table's cells, such strings are never converted.
func watchComparisons(query *gojq.Query) {
	eachNode(reflect.ValueOf(query), func(q *gojq.Query) {
		if !isOrdering(q.Op) {
			return
		}
		for _, sides := range [][2]*gojq.Query{{q.Left, q.Right}, {q.Right, q.Left}} {
			if value, literal := sides[0], sides[1]; numberLiteral.MatchString(literal.String()) {
				watched, _ := gojq.Parse("(. | _watched)") // a constant
				watched.Term.Query.Left = new(*value)
				*value = *watched
			}
		}
	})
}

var (
	numberLiteral = regexp.MustCompile(`^-?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$`)
	numericString = regexp.MustCompile(`^"(-?[0-9.,]+)?"$`)
	wordLiteral   = regexp.MustCompile(`^(?:null|"?((?i:true|false))"?)$`)
)

// adaptComparisons rewrites each comparison with a literal so that the other side
// gets the literal's type. It returns the strings that are compared with anything.
func adaptComparisons(query *gojq.Query) (sought []string) {
	eachNode(reflect.ValueOf(query), func(q *gojq.Query) {
		isEquality := q.Op == gojq.OpEq || q.Op == gojq.OpNe
		if !isEquality && !isOrdering(q.Op) {
			return
		}
		literal, other := q.Right, q.Left
		test := fmt.Sprintf(". %s %s", q.Op, literal)
		if left := q.Left.String(); numberLiteral.MatchString(left) || wordLiteral.MatchString(left) || q.Left.Term != nil && q.Left.Term.Str != nil {
			literal, other, test = q.Left, q.Right, fmt.Sprintf("%s %s .", left, q.Op)
		}
		var adapted string
		switch text := literal.String(); {
		case isEquality && wordLiteral.MatchString(text): // null is the same as an empty cell
			word := strings.ToLower(wordLiteral.FindStringSubmatch(text)[1])
			adapted = fmt.Sprintf(`(%s | _text | tostring | ascii_downcase | . %s %q)`, other, q.Op, word)
		case isEquality && numericString.MatchString(text):
			adapted = fmt.Sprintf(`(%s | _text | %s)`, other, test)
		case !isEquality && numericString.MatchString(text) && numberLiteral.MatchString(text[1:len(text)-1]):
			adapted = fmt.Sprintf(`(%s | if type == "number" then %s else %s end)`, other, strings.ReplaceAll(test, `"`, ""), test)
		case !isEquality && numberLiteral.MatchString(text):
			adapted = fmt.Sprintf(`(%s | _number | . != null and %s)`, other, test)
		case numberLiteral.MatchString(text):
			adapted = fmt.Sprintf(`(%s | (strings | tonumber?) // . | %s)`, other, test)
		case literal.Term != nil && literal.Term.Str != nil:
			sought = append(sought, literal.Term.Str.Str)
		}
		if parsed, err := gojq.Parse(adapted); err == nil && adapted != "" {
			parsed.FuncDefs = q.FuncDefs
			*q = *parsed
		}
	})
	return sought
}

// fieldsRead returns the field names that a query reads, so that a misspelt column can be
// reported. A name that also appears without a dot is left out, since the query may define it.
func fieldsRead(query *gojq.Query, expression string) (names []string) {
	eachNode(reflect.ValueOf(query), func(index *gojq.Index) {
		name := index.Name
		isRead := name != "" && name != "key" && name != "value" && strings.Count(expression, name) == strings.Count(expression, "."+name)
		if isRead && !slices.Contains(names, name) {
			names = append(names, name)
		}
	})
	return names
}

// eachNode calls visit for each node of one type in a syntax tree, inner ones first.
func eachNode[Node any](node reflect.Value, visit func(*Node)) {
	switch node.Kind() {
	case reflect.Pointer:
		if !node.IsNil() {
			eachNode(node.Elem(), visit)
			if found, ok := node.Interface().(*Node); ok {
				visit(found)
			}
		}
	case reflect.Slice:
		for i := range node.Len() {
			eachNode(node.Index(i), visit)
		}
	case reflect.Struct:
		for i := range node.NumField() {
			eachNode(node.Field(i), visit)
		}
	default:
	}
}
