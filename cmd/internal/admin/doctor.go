package admin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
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
}

// A Role is what the credentials are for, and so which permissions they need.
type Role string

// The roles.
const (
	Node    Role = "node"    // reads, lists and creates content
	Reader  Role = "reader"  // reads and lists
	Sweeper Role = "sweeper" // reads, lists, creates markers and deletes
)

// Doctor tries the store as a role in a tenant would use it. It deletes the few
// objects it writes, even once ctx is cancelled; any that it may not delete
// expire like content and pass [Verify]. As a reader it writes nothing.
//
// The error is ctx's, or has a STORE_ code if any finding is a failure.
func Doctor(ctx context.Context, b store.Backend, tenant layout.Tenant, role Role) ([]Finding, error) {
	d := &doctor{backend: b, bucket: remote.ProbeOf(b), tenant: tenant, role: role}
	for _, check := range []func(context.Context){
		d.checkAccess, d.checkTransport, d.checkList, d.checkCreate, d.checkRead, d.checkMissingKey, d.checkListAfterWrite,
		d.checkCondition, d.checkChecksums, d.checkRanges, d.checkClock, d.checkLargeObject, d.checkTempFolder, d.checkSettings,
	} {
		if d.unreachable {
			return d.findings, d.verdict()
		}
		before := len(d.findings)
		if check(ctx); ctx.Err() != nil {
			d.findings = d.findings[:before] // they would blame the store for the cancellation
			break
		}
	}
	d.cleanUp(ctx)
	if err := ctx.Err(); err != nil {
		return d.findings, err
	}
	return d.findings, d.verdict()
}

type doctor struct {
	backend store.Backend
	bucket  *remote.Probe // nil for a folder
	tenant  layout.Tenant
	role    Role

	findings []Finding
	failures int
	code     errcode.Code // of the first failure

	unreachable bool     // no further check is tried
	missingErr  error    // the reply to a read of a key that does not exist
	probes      []probe  // at most one for each area, known to be stored
	written     []string // every key that may be stored
	canRead     bool     // the probes came back as written
	canList     bool
}

func (d *doctor) ok(check, format string, args ...any) {
	d.findings = append(d.findings, Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)})
}

func (d *doctor) skip(check, detail string) {
	d.findings = append(d.findings, Finding{Check: check, Status: Skip, Detail: detail})
}

func (d *doctor) warn(check, detail, fix string) {
	d.findings = append(d.findings, Finding{check, Warn, detail, fix})
}

func (d *doctor) fail(check, detail, fix string) {
	d.failWith(errcode.StoreMisconfigured, check, detail, fix)
}

func (d *doctor) failWith(code errcode.Code, check, detail, fix string) {
	if d.failures++; d.failures == 1 {
		d.code = code
	}
	d.findings = append(d.findings, Finding{check, Fail, detail, fix})
}

// requestFailed records the failure of a request. If it was denied, the fix is
// to allow action.
func (d *doctor) requestFailed(check, what, action string, err error) {
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		coded = &errcode.Error{Code: errcode.StoreUnavailable, Message: "try again", Cause: err}
	}
	// A coded error's message says what to do, and its cause what happened.
	detail, fix := what, coded.Message
	if coded.Cause != nil {
		detail += ": " + coded.Cause.Error()
	}
	if coded.Code == errcode.StoreDenied && d.bucket != nil && action != "" {
		fix = "allow these credentials " + action
	}
	d.failWith(coded.Code, check, detail, fix)
}

func (d *doctor) verdict() error {
	if d.failures == 0 {
		return nil
	}
	return errcode.New(d.code, "checks that failed: %d; each finding gives its fix", d.failures)
}

// unusedKey returns a base key in the tenant that no content has.
func (d *doctor) unusedKey(area layout.Area) string {
	sum := sha256.Sum256([]byte(rand.Text()))
	if area == layout.Spills {
		return d.tenant.Spill("pannier-doctor", sum)
	}
	return d.tenant.Attachment(sum)
}
