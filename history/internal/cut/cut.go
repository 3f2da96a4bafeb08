// Package cut decides what a request leaves out, by walking its history as it grew.
// It knows no format, and reads nothing but the numbers that it is given.
//
// What it decides at a turn depends on that turn and the earlier ones alone. So every
// later request makes the same cuts at the same turns, and between cuts each request
// starts with the whole of the one before. A cut is deep, so that it is rare.
package cut

import "math"

// A Measure is something of which a request can hold only so much.
type Measure int

// The measures, in the order in which a cut makes room in them. Bytes and Tokens come
// after the counts, because cutting for a count also changes them.
const (
	Images Measure = iota
	Documents
	Pages
	DocumentBytes
	ImagesAndPages
	Crowd // a count of attachments whose limit applies only while the request has a Wide image
	Bytes
	Tokens
	Wide // the images that are too large for a request over the limit on Crowd; it has no limit itself
)

// A Load is an amount of each measure.
type Load [Wide + 1]int64

// Add adds another load.
func (l *Load) Add(other Load) { l.addTimes(1, other) }

func (l *Load) addTimes(n int64, other Load) {
	for m := range l {
		l[m] += n * other[m]
	}
}

// A Kind says when an item may be cut.
type Kind uint8

// The kinds.
const (
	Media Kind = iota
	Text       // a tool's output
	Kept       // media that is cut only if the request would otherwise be refused
	Own        // the provider's own media; like Kept, but cut only for Images and Bytes
)

// An Item is something that a note can stand for.
type Item struct {
	Whole                 Load // what it takes if it is sent
	NoteBytes, NoteTokens int64
	Result                int // the number of the tool's result that holds it, or 0
	Kind                  Kind
	Shrinks               bool // it is an image that can be made smaller

	// The walk sets the rest.
	Cut   bool
	old   bool  // its result is no longer among the newest
	Share int64 // unless it is 0, the bytes to which the image must shrink
	turn  int
}

// A Turn is a reply of the model, and all that answers it.
type Turn struct {
	Fixed    Load // what is never cut
	Thinking Load // what any later cut leaves out
	Items    []*Item

	// Results is the number of the turn's last result. It is 0 for a turn in which
	// only the user answers.
	Results int
}

// Limits are what a request may hold. Zero is no limit.
type Limits struct {
	Max Load

	// ResultTokens is how much the results before the newest KeepResults may hold.
	ResultTokens int64
	KeepResults  int

	// Step, unless it is 0, is how many attachments a cut takes.
	Step int
}

// An Outcome describes the request at the last turn.
type Outcome struct {
	Total Load
	// LastCut is the turn of the last cut, or -1. Its thinking, and all that is
	// older, is not in the total.
	LastCut int
}

// A walk holds the sums for the request at one turn.
type walk struct {
	Limits
	Outcome
	now int

	floor    Load // what would be left if all were cut that may be
	thinking Load // since the last cut
	text     Load // of the Text items that are whole

	queues [Own + 1]queue

	inResults []*Item // those whose results are still among the newest
	old       []*Item // those of older results, since they were last cut
	oldTokens int64   // in those
	results   int     // the number of the last result so far

	// round is what has been added since the user last spoke, and roundTokens the
	// part of its tokens that is in results.
	round       Load
	roundTokens int64
}

// Walk sets each item's Cut and Share for the request at the last turn.
func Walk(turns []Turn, l Limits) Outcome {
	w := walk{Limits: l, Outcome: Outcome{LastCut: -1}}
	for w.now = range turns {
		w.take(&turns[w.now])
	}
	return w.Outcome
}

// take adds a turn to the request, and makes a cut if one is due.
func (w *walk) take(t *Turn) {
	before := w.Total
	w.add(t)
	due := w.useLastResort()
	w.trim(t.Items)
	w.age(t.Results)

	// Losing its thinking hurts a model most in the middle of a round of tool calls. So at
	// a user's turn, the cut is taken early if another round like the last would need it.
	var ahead Load
	var aheadTokens int64
	if t.Results == 0 {
		ahead, aheadTokens, w.round, w.roundTokens = w.round, w.roundTokens, Load{}, 0
	} else {
		w.round.Add(w.Total)
		w.round.addTimes(-1, before)
		for _, item := range t.Items {
			w.roundTokens += item.load()[Tokens]
		}
	}
	due = due || isDue(w.oldTokens, aheadTokens, w.oldTokenLimit())
	var full [Wide]bool
	for m := range Wide {
		full[m] = w.isFull(m, ahead[m])
		due = due || full[m]
	}
	if !due {
		return
	}
	w.Total.addTimes(-1, w.thinking)
	w.thinking, w.LastCut = Load{}, w.now
	if w.oldTokenLimit() > 0 {
		for _, item := range w.old {
			w.cut(item)
		}
		w.old = w.old[:0]
	}
	for m := range Wide {
		// The notes for one measure can take another over its limit.
		if full[m] || w.Total[m] > w.limit(m) && w.canMeet(m) {
			w.makeRoom(m)
		}
	}
}

// isDue reports whether an amount is over a limit, or is near it and about to be.
func isDue(amount, ahead, limit int64) bool {
	return limit > 0 && (amount > limit || amount > limit-limit/4 && amount+ahead > limit)
}

// isFull reports whether a measure calls for a cut. One that is only near its limit
// does so if there is something old to take.
func (w *walk) isFull(m Measure, ahead int64) bool {
	limit := w.limit(m)
	return limit != math.MaxInt64 && w.canMeet(m) &&
		(w.Total[m] > limit || isDue(w.Total[m]-w.floor[m], ahead, limit-w.floor[m]) && w.oldest(m, w.isOld) != nil)
}

// canMeet reports whether cutting can bring a measure within its limit.
func (w *walk) canMeet(m Measure) bool { return w.floor[m] <= w.limit(m) }

func (w *walk) limit(m Measure) int64 {
	if w.Max[m] == 0 || m == Crowd && w.Total[Wide] == 0 {
		return math.MaxInt64
	}
	return min(w.Max[m], math.MaxInt64/16) // so that makeRoom can multiply it without overflow
}

// oldTokenLimit returns how much older results may hold. Once the words alone are
// over the limit on tokens, a cut at every turn would gain nothing, so results are
// then cut as if a limit had been set for them.
func (w *walk) oldTokenLimit() int64 {
	if w.ResultTokens == 0 && !w.canMeet(Tokens) {
		return max(w.Max[Tokens]/8, 1)
	}
	return w.ResultTokens
}

func (w *walk) add(t *Turn) {
	w.Total.Add(t.Fixed)
	w.floor.Add(t.Fixed)
	w.Total.Add(t.Thinking)
	w.thinking.Add(t.Thinking)
	for _, item := range t.Items {
		item.Cut, item.Share, item.turn, item.old = false, 0, w.now, false
		w.count(item, +1)
		w.queues[item.Kind].items = append(w.queues[item.Kind].items, item)
		if item.Result > 0 && item.Kind <= Text {
			w.inResults = append(w.inResults, item)
		}
	}
}

// age marks as old the items whose results have been sent and are no longer the newest.
func (w *walk) age(results int) {
	w.results = max(w.results, results)
	for len(w.inResults) > 0 && w.inResults[0].turn < w.now && w.inResults[0].Result <= w.results-w.KeepResults {
		item := w.inResults[0]
		w.change(item, func() { item.old = true })
		w.inResults, w.old = w.inResults[1:], append(w.old, item)
	}
}

// count adds an item to each sum that it belongs in, or with a sign of -1 takes it out.
func (w *walk) count(item *Item, sign int64) {
	load := item.load()
	least := load
	if item.Kind <= Text {
		least = Load{Bytes: min(load[Bytes], item.NoteBytes), Tokens: min(load[Tokens], item.NoteTokens)}
	}
	w.Total.addTimes(sign, load)
	w.floor.addTimes(sign, least)
	if item.Kind == Text && !item.Cut {
		w.text.addTimes(sign, load)
	}
	if item.old && !item.Cut {
		w.oldTokens += sign * load[Tokens]
	}
}

// change keeps the sums true while an item changes.
func (w *walk) change(item *Item, do func()) {
	w.count(item, -1)
	do()
	w.count(item, +1)
}

func (w *walk) cut(item *Item) { w.change(item, func() { item.Cut = true }) }

// load returns what the item takes of the request as things stand.
func (i *Item) load() Load {
	if i.Cut {
		return Load{Bytes: i.NoteBytes, Tokens: i.NoteTokens}
	}
	load := i.Whole
	if i.Share > 0 {
		load[Bytes] = i.Share
	}
	return load
}

// frees returns how much of a measure cutting the item would gain.
func (i *Item) frees(m Measure) int64 {
	return max(i.load()[m]-Load{Bytes: i.NoteBytes, Tokens: i.NoteTokens}[m], 0)
}
