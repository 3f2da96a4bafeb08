package simulation

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// seeds returns the range of seeds to run, and whether one was asked for by name.
func seeds(t *testing.T, quick uint64) (from, to uint64, single bool) {
	number := func(variable string) (uint64, bool) {
		text := os.Getenv(variable)
		n, err := strconv.ParseUint(text, 10, 64)
		if text != "" && err != nil {
			t.Fatalf("%s: %v", variable, err)
		}
		return n, text != ""
	}
	if seed, set := number("PANNIER_SIM_SEED"); set {
		return seed, seed + 1, true
	}
	if runs, set := number("PANNIER_SIM_RUNS"); set {
		return 0, runs, false
	}
	return 0, quick, false
}

func TestNoPromiseIsBrokenAndTheStoreEmpties(t *testing.T) {
	runs := uint64(600)
	if testing.Short() {
		runs = 60
	}
	from, to, single := seeds(t, runs)
	seen, lost := map[string]int{}, 0
	for seed := from; seed < to; seed++ {
		o := simulate(t, seed, asBuilt, single)
		if single {
			t.Log("\n" + strings.Join(o.history, "\n"))
		}
		for _, problem := range append(o.losses, o.faults...) {
			t.Errorf("PANNIER_SIM_SEED=%d: %s", seed, problem)
		}
		lost += min(len(o.losses), 1)
		if (seed+1)%1000 == 0 {
			t.Logf("%d runs so far, %d with a loss", seed+1-from, lost)
		}
		for event, n := range o.seen {
			seen[event] += n
		}
	}
	t.Logf("as built: content was lost in %d of %d runs", lost, to-from)
	// A simulation in which nothing goes wrong proves nothing.
	for _, event := range []string{
		"promises by write", "promises by keep", "promises by adopt", "promises for other owners",
		"sessions erased while another held the same", "uses that must renew for another owner", "reads of erased content",
		"reads of promised content", "calls on expired content", "copies", "late requests", "lost replies",
		"damaged objects", "bucket expiries", "servers that ignore the condition", "base keys swept",
		"erasures", "longer policies", "renewals", "renewals withdrawn", "uses that must renew",
	} {
		if t.Logf("%9d %s", seen[event], event); seen[event] == 0 && !single {
			t.Errorf("the runs had no %s", event)
		}
	}
}

func TestEachPartOfTheProtocolIsNeeded(t *testing.T) {
	for name, variant := range flawed {
		t.Run(name, func(t *testing.T) {
			from, to, single := seeds(t, 1000)
			// A quick run stops at the first loss.
			lost, seed := 0, from
			for ; seed < to && (lost == 0 || os.Getenv("PANNIER_SIM_RUNS") != ""); seed++ {
				o := simulate(t, seed, variant, single)
				if single {
					t.Log("\n" + strings.Join(o.history, "\n"))
				}
				if len(o.losses) > 0 {
					if lost++; lost == 1 {
						t.Logf("PANNIER_SIM_SEED=%d: %s", seed, o.losses[0])
					}
				}
			}
			if t.Logf("%s: content was lost in %d of %d runs", name, lost, seed-from); lost == 0 && !single {
				t.Error("the simulation did not find the loss")
			}
		})
	}
}

func TestASeedGivesTheSameHistory(t *testing.T) {
	from, to, _ := seeds(t, 8)
	for seed := from; seed < min(to, from+500); seed++ {
		first, second := simulate(t, seed, asBuilt, true), simulate(t, seed, asBuilt, true)
		if diff := cmp.Diff(first.history, second.history); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}
