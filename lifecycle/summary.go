package lifecycle

import (
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// maxFailures bounds the failures that a summary names.
const maxFailures = 100

// A Summary is what a sweep did, or in a dry run would do. Sweeps that run at
// once may each count the same object.
type Summary struct {
	DryRun   bool  `json:"dryRun"`
	NoPolicy bool  `json:"noPolicy,omitzero"` // none is stored, so no content expires
	Scanned  int64 `json:"scanned"`           // objects that hold content
	Foreign  int64 `json:"foreign"`           // objects among them that are not Pannier's, and were left

	// What was removed.
	Attachments store.Tally `json:"attachments"`
	Spills      store.Tally `json:"spills"`
	Markers     int64       `json:"markers"`
	TempFiles   int64       `json:"tempFiles"`

	// Spared counts objects that were listed as expired and then left: they
	// had not expired by the store's clock, by a newer policy or when their age
	// was read again, or the sweep was held up too long.
	Spared int64 `json:"spared"`

	Failed   int64     `json:"failed"`
	Failures []Failure `json:"-"` // the first 100
}

// A Failure is an object that a sweep could not delete, or a folder that it
// could not list. The Key of a folder ends in a slash.
type Failure struct {
	Key string
	Err error
}

// record updates the summary, and reports the progress.
func (s *sweep) record(update func(*Summary)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.summary)
	if s.progress != nil {
		s.progress(s.summary)
	}
}

func (s *sweep) fail(key string, err error) {
	s.record(func(sum *Summary) {
		if sum.Failed++; len(sum.Failures) < maxFailures {
			sum.Failures = append(sum.Failures, Failure{Key: key, Err: err})
		}
	})
}

// removed counts o in a summary.
func (o object) removed(sum *Summary) {
	switch {
	case o.parsed.Role == layout.Marker:
		sum.Markers++
	case o.parsed.Area == layout.Spills:
		count(&sum.Spills, o.Info)
	default:
		count(&sum.Attachments, o.Info)
	}
}

func count(t *store.Tally, info store.Info) {
	t.Objects++
	t.Bytes += info.Size
}
