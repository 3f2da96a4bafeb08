package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// A contender is one way to do a job.
type contender struct {
	name    string
	prepare func() trial // called for each round, outside the measurement
}

// A trial is one go at a job. Only run is measured.
type trial struct{ run, check func() error }

// A sample is what one trial cost.
type sample struct {
	traffic
	elapsed   time.Duration
	allocated uint64
}

// A series is a contender's samples, one for each round.
type series struct {
	name    string
	samples []sample
}

// A metric reads one figure from a sample.
type metric func(sample) float64

func seconds(s sample) float64   { return s.elapsed.Seconds() }
func allocated(s sample) float64 { return float64(s.allocated) }
func requests(s sample) float64  { return float64(s.Requests) }
func puts(s sample) float64      { return float64(s.Puts) }
func lists(s sample) float64     { return float64(s.Lists) }
func sent(s sample) float64      { return float64(s.Sent) }
func received(s sample) float64  { return float64(s.Received) }
func uploaded(s sample) float64  { return float64(s.Uploaded) }

// measure gives each contender one trial in every round, in a new order, so
// that a slow spell of the machine falls on all alike. A first round, which
// opens connections, is dropped. One wrong result fails the whole.
func (b *bench) measure(over link, contenders []contender) ([]series, error) {
	results := make([]series, len(contenders))
	order := rand.New(rand.NewPCG(1, 2))
	start := time.Now()
	for round := 0; round <= max(b.rounds, 1) || time.Since(start) < b.atLeast; round++ {
		for _, i := range order.Perm(len(contenders)) {
			c := contenders[i]
			s, err := b.sample(over, c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 {
				results[i] = series{c.name, append(results[i].samples, s)}
			}
		}
	}
	return results, nil
}

func (b *bench) sample(over link, c contender) (s sample, err error) {
	t := c.prepare()
	runtime.GC() // nobody pays for another's garbage
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.meter.use(over)
	b.meter.take()
	pprof.Do(b.ctx, pprof.Labels("contender", c.name), func(context.Context) {
		start := time.Now()
		err = t.run()
		s.elapsed = time.Since(start)
	})
	s.traffic = b.meter.take()
	b.meter.use(link{})
	runtime.ReadMemStats(&after)
	s.allocated = after.TotalAlloc - before.TotalAlloc
	if err := cmp.Or(b.ctx.Err(), err); err != nil {
		return s, err
	}
	return s, t.check()
}

// A spread is a median between its quartiles.
type spread struct{ low, median, high float64 }

func spreadOf(values []float64) spread {
	slices.Sort(values)
	last := len(values) - 1
	return spread{values[last/4], (values[last/2] + values[(last+1)/2]) / 2, values[last-last/4]}
}

func exactly(v float64) spread { return spread{v, v, v} }

func (s series) values(m metric) []float64 {
	values := make([]float64, len(s.samples))
	for i, sample := range s.samples {
		values[i] = m(sample)
	}
	return values
}

func (s series) of(m metric) spread { return spreadOf(s.values(m)) }

// worst is for counts, which must hold in every round.
func (s series) worst(m metric) spread { return exactly(slices.Max(s.values(m))) }

// over divides s by other, round by round.
func (s series) over(other series, m metric) spread {
	ratios := s.values(m)
	for i, divisor := range other.values(m) {
		ratios[i] /= divisor
	}
	return spreadOf(ratios)
}

// best returns the series with the lowest median.
func best(m metric, among ...series) series {
	return slices.MinFunc(among, func(a, b series) int { return cmp.Compare(a.of(m).median, b.of(m).median) })
}
