package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

// The methods in this file are the server's side of a request. Each happens at
// one instant, with the world locked.

// An object is what the server holds under a key.
type object struct {
	layout.Key
	name    string
	data    []byte
	serial  int // stands in for the random part of its name
	written time.Time
	damaged bool
}

func (o *object) info() store.Info {
	return store.Info{Key: o.name, Size: int64(len(o.data)), Modified: o.written}
}

// String names an object without its random part, so that it is the same in
// every run of a seed.
func (o *object) String() string {
	switch {
	case o.Base == "":
		return "the policy"
	case o.Role == layout.Marker:
		return fmt.Sprint(label(o.Base), ".marker", o.serial)
	case layout.IsRenewal(o.name):
		return fmt.Sprint(label(o.Base), ".renewal", o.serial)
	case o.Role == layout.Copy:
		return fmt.Sprint(label(o.Base), ".copy", o.serial)
	}
	return label(o.Base)
}

// label shortens a base key to its area, its tenant, its content and its owner.
func label(base string) string {
	k, _ := layout.Parse(base)
	owner := "tenant"
	for _, session := range sessions {
		if k.Owner == layout.SessionOwner(session) || strings.HasPrefix(base, k.Tenant.Session(session)) {
			owner = session
		}
	}
	return fmt.Sprintf("%s/%s/%x/%s", k.Area, k.Tenant, k.Digest[:3], owner)
}

func (w *world) create(by, key string, data []byte, overwrite, late bool) error {
	if w.objects[key] != nil && !overwrite && !w.ignoresCondition {
		return store.ErrExists
	}
	if w.serials[key] == 0 {
		w.serials[key] = len(w.serials) + 1
	}
	k, _ := layout.Parse(key)
	o := &object{Key: k, name: key, data: data, serial: w.serials[key], written: time.Now()}
	w.objects[key] = o
	w.log("%s creates %s", by, o)
	if key == layout.PolicyKey {
		w.changePolicy(data)
	} else if c := w.contentOf(o.Base); c != nil {
		w.created(c, o, by, late)
	}
	return nil
}

// changePolicy also lengthens the bucket's rule, which takes a while to notice.
func (w *world) changePolicy(data []byte) {
	var p policy.Policy
	w.must(json.Unmarshal(data, &p))
	if w.policy.SpillDays != 0 && p.SpillDays != w.policy.SpillDays {
		w.seen["longer policies"]++
		w.oldRules, w.oldRulesEnd = w.policy, time.Now().Add(upTo(w.dice("rule"), w.longestStall()))
	}
	w.policy = p
}

func (w *world) ageOf(tenant layout.Tenant) time.Duration { return ageUnder(w.policy, tenant) }

// ageUnder does not ask the policy for a tenant's age, which is part of what is tested.
func ageUnder(p policy.Policy, tenant layout.Tenant) time.Duration {
	days := p.SpillDays
	for _, own := range p.Tenants {
		if tenant == shortLived {
			days = own.SpillDays
		}
	}
	return time.Duration(days) * policy.Day
}

func (w *world) delete(by, key string) {
	o := w.objects[key]
	if o == nil {
		return
	}
	delete(w.objects, key)
	w.log("%s deletes %s", by, o)
	if key == layout.PolicyKey {
		w.fault("the store has no policy")
	} else if c := w.contentOf(o.Base); c != nil {
		w.deleted(c, o, by)
	}
}

// under returns the content and markers under a prefix, in an order that
// depends on the seed alone.
func (w *world) under(prefix string) []*object {
	var found []*object
	for key, o := range w.objects {
		if strings.HasPrefix(key, prefix) && key != layout.PolicyKey {
			found = append(found, o)
		}
	}
	const scatter = 7919
	slices.SortFunc(found, func(a, b *object) int { return a.serial*scatter%10007 - b.serial*scatter%10007 })
	return found
}

// objectsOf returns one owner's objects and markers.
func (w *world) objectsOf(c *content) []*object {
	content, _ := layout.Split(c.base)
	return slices.DeleteFunc(w.under(content), func(o *object) bool { return o.Base != c.base })
}

// visible returns those of an owner's objects that a reader would try.
func (w *world) visible(c *content) []*object {
	return slices.DeleteFunc(w.objectsOf(c), func(o *object) bool {
		return o.Role == layout.Marker || o.Role == layout.Copy && w.objects[layout.MarkerFor(o.name)] != nil
	})
}

// readable returns those that a reader could get the content from.
func (w *world) readable(c *content) []*object {
	return slices.DeleteFunc(w.visible(c), func(o *object) bool { return o.damaged })
}

// expire is a bucket's lifecycle rules.
func (w *world) expire() {
	rules := w.policy
	if time.Now().Before(w.oldRulesEnd) {
		rules = w.oldRules
	}
	for _, o := range w.under("") {
		if time.Since(o.written) >= ageUnder(rules, o.Tenant) {
			w.delete("bucket", o.name)
			w.seen["bucket expiries"]++
		}
	}
}

// damage spoils one of a content's objects. No protocol can keep a promise that
// rested on that object alone, so such promises are dropped; a later call must
// find the damage and repair it.
func (w *world) damage(c *content, pick int) {
	sound := w.readable(c)
	if len(sound) == 0 {
		return
	}
	o := sound[pick%len(sound)]
	if o.data, o.damaged = bytes.Clone(o.data), true; pick/len(sound)%2 == 0 {
		o.data = o.data[:len(o.data)/2]
	} else {
		o.data[0] ^= 1
	}
	w.log("%s is damaged", o)
	w.seen["damaged objects"]++

	c.damaged = time.Now()
	c.disturb()
	c.excuseCalls()
	if !slices.ContainsFunc(sound, func(other *object) bool {
		return other != o && other.Role == layout.Copy && !layout.IsRenewal(other.name) &&
			!other.written.Add(w.firstAge).Before(c.promised)
	}) {
		c.promised = time.Time{}
	}
}
