package server

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
)

// parameters are those of a request's query. Reading a bad one sets err, so that a
// handler can read them all and then check once.
type parameters struct {
	values url.Values
	err    error
}

// listParameters are those that are given once for each of their values.
var listParameters = []string{"keepTools", "keepCalls"}

// parse refuses a parameter that is unknown or repeated. If it were ignored, a typing
// mistake would give a wrong result with no error.
func (p *parameters) parse(raw string, known []string) (err error) {
	if p.values, err = url.ParseQuery(raw); err != nil {
		return errcode.New(problem.BadRequest, `the query is malformed; percent-encode each value, "%%" and ";" included`)
	}
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		switch {
		case !slices.Contains(known, name):
			return errcode.New(problem.BadRequest, "there is no parameter %.40q; the route takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		case len(p.values[name]) > 1 && !slices.Contains(listParameters, name):
			return errcode.New(problem.BadRequest, "the parameter %q is repeated; give it once", name)
		}
	}
	return nil
}

// number returns a whole number of at least least, or 0 if it is absent.
func (p *parameters) number(name string, least int64) int64 {
	if !p.values.Has(name) {
		return 0
	}
	n, err := strconv.ParseInt(p.values.Get(name), 10, 64)
	if err != nil || n < least {
		p.err = cmp.Or(p.err, errcode.New(problem.BadRequest, "the parameter %q must be a whole number, at least %d", name, least))
		return 0
	}
	return n
}

// integer is like number, and caps the value so that it fits an int on any platform.
func (p *parameters) integer(name string, least int64) int {
	return int(min(p.number(name, least), math.MaxInt32))
}

// flag is true for a name without a value, and false if it is absent.
func (p *parameters) flag(name string) bool {
	if !p.values.Has(name) {
		return false
	}
	on, err := strconv.ParseBool(cmp.Or(p.values.Get(name), "true"))
	if err != nil {
		p.err = cmp.Or(p.err, errcode.New(problem.BadRequest, "the parameter %q must be true or false", name))
	}
	return on
}

// charset returns the name of the text's encoding, or "" if it is absent.
func (p *parameters) charset() string {
	name := p.values.Get("charset")
	_, err := charset.NewReader(nil, name)
	p.err = cmp.Or(p.err, err)
	return name
}
