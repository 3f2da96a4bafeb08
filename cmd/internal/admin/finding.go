package admin

import (
	"errors"
	"fmt"

	"github.com/pannier/pannier/errcode"
)

// A Status grades a finding.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Skip Status = "skip" // it does not apply, or could not be tried
	Warn Status = "warn" // Pannier works, at some cost or risk
	Fail Status = "fail" // calls will fail, or content will be lost
)

// A Finding is the outcome of one check. Every warning and failure has a fix.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`

	code errcode.Code // of a failure
	// urgent marks a setting that may lose content or fill the bucket whether or
	// not anyone sweeps. `pannier retention` warns of these only.
	urgent bool
}

func passed(format string, args ...any) Finding {
	return Finding{Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func skipped(detail string) Finding { return Finding{Status: Skip, Detail: detail} }

func warning(detail, fix string) Finding { return Finding{Status: Warn, Detail: detail, Fix: fix} }

func urgentWarning(detail, fix string) Finding {
	return Finding{Status: Warn, Detail: detail, Fix: fix, urgent: true}
}

func failure(code errcode.Code, detail, fix string) Finding {
	return Finding{Status: Fail, Detail: detail, Fix: fix, code: code, urgent: true}
}

func misconfigured(detail, fix string) Finding {
	return failure(errcode.StoreMisconfigured, detail, fix)
}

// requestFailed returns the finding for a request that failed. If a bucket denied it,
// the fix is to allow action.
func (d *doctor) requestFailed(what, action string, err error) Finding {
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		coded = &errcode.Error{Code: errcode.StoreUnavailable, Message: "try again", Cause: err}
	}
	// A coded error's message says what to do, and its cause what happened.
	f := failure(coded.Code, what, coded.Message)
	if coded.Cause != nil {
		f.Detail += ": " + coded.Cause.Error()
	}
	if coded.Code == errcode.StoreDenied && d.bucket != nil && action != "" {
		f.Fix = "allow these credentials " + action
	}
	return f
}
