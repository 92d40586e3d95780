package cloudflare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

const (
	// batchSize is the most operations in a batch on the Free plan. The others allow more.
	batchSize = 200
	// comment warns whoever sees a record in the dashboard. It names no owner, as a rename would outdate that.
	comment = "Managed by metrostate. The TXT record _metrostate.<name> says by which stack and unit."
)

// An operation is one entry in a batch. Cloudflare runs a batch as one transaction: deletes, then patches, then posts.
type operation struct {
	list   string
	record record
}

func deletion(old dns.Record) operation { return operation{"deletes", record{ID: old.Handle}} }

func patch(name string, old, now dns.Record) operation {
	r := toAPI(name, now)
	r.ID = old.Handle
	return operation{"patches", r}
}

func post(name string, now dns.Record) operation {
	r := toAPI(name, now)
	r.Comment = comment
	return operation{"posts", r}
}

// Write puts as many changes as fit into each batch.
func (b *backend) Write(ctx context.Context, changes []dns.Change) (int, error) {
	updates := make([]update, len(changes))
	for i, change := range changes {
		updates[i] = newUpdate(change)
	}
	return b.write(ctx, updates)
}

// write halves a batch that is too large or is rejected, which also finds the name at fault.
func (b *backend) write(ctx context.Context, updates []update) (int, error) {
	if len(updates) == 1 {
		for _, batch := range updates[0].batches() {
			if err := b.send(ctx, batch); err != nil {
				return 0, rejection(updates[0].name, err)
			}
		}
		return 1, nil
	}
	var batch []operation
	for _, u := range updates {
		batch = append(batch, u.whole()...)
	}
	if len(batch) <= batchSize {
		err := b.send(ctx, batch)
		if err == nil {
			return len(updates), nil
		}
		if refused, ok := errors.AsType[*refusal](err); !ok || refused.deniesAccess() {
			return 0, fmt.Errorf("updating the zone %s: %w", b.zone, err)
		}
	}
	half := len(updates) / 2
	done, err := b.write(ctx, updates[:half])
	if err != nil {
		return done, err
	}
	done, err = b.write(ctx, updates[half:])
	return half + done, err
}

func (b *backend) send(ctx context.Context, batch []operation) error {
	body := map[string][]record{}
	for _, op := range batch {
		body[op.list] = append(body[op.list], op.record)
	}
	// The client's own encoder does not know omitzero, and a patch would blank the fields that it means to leave.
	text, err := json.Marshal(body)
	if err == nil {
		_, err = b.call(ctx, http.MethodPost, b.records+"/batch", text)
	}
	return err
}

func rejection(name string, err error) error {
	const noSuchRecord, identicalRecord = 81044, 81058
	if refused, ok := errors.AsType[*refusal](err); ok && (slices.Contains(refused.codes, noSuchRecord) || slices.Contains(refused.codes, identicalRecord)) {
		return &dns.ConflictError{Name: name, Reason: "was changed by someone else after it was read; run again"}
	}
	return fmt.Errorf("updating %s: %w", name, err)
}

// An update is one change as operations. Done in order, they can stop anywhere but inside the turn: the name
// still has records, and its mark still covers them all.
type update struct {
	name string
	// lead thins out the types that go. turn deletes the last of each, starts each new type, and replaces the mark.
	lead, turn, rest []operation
	// guard changes nothing, and fails if the mark that was read is gone. The API has no other precondition.
	guard []operation
}

func newUpdate(c dns.Change) update {
	u := update{name: c.Name}
	for _, mark := range c.Before.Marks {
		u.guard = append(u.guard, operation{"patches", record{ID: mark.Handle, TTL: mark.TTL}})
	}
	mark := u.guard
	for _, e := range c.Edits() {
		switch {
		case e.Name != c.Name:
			// A mark is never patched to another owner: its new id is what fails the guard of the old one.
			mark = slices.Concat(operations(dns.Edit{Before: e.Before}), operations(dns.Edit{Name: e.Name, After: e.After}))
		case len(e.After) == 0:
			ops := operations(e)
			u.turn, u.lead = append(u.turn, ops[0]), append(u.lead, ops[1:]...)
		case len(e.Before) == 0:
			ops := operations(e)
			u.turn, u.rest = append(u.turn, ops[0]), append(u.rest, ops[1:]...)
		default:
			u.rest = append(u.rest, operations(e)...)
		}
	}
	u.turn = append(u.turn, mark...)
	return u
}

func (u update) whole() []operation { return slices.Concat(u.lead, u.turn, u.rest) }

// batches returns one batch, unless the update is too large for that.
func (u update) batches() (batches [][]operation) {
	if whole := u.whole(); len(whole) <= batchSize {
		return [][]operation{whole}
	}
	for lead := range slices.Chunk(u.lead, batchSize-len(u.guard)) {
		batches = append(batches, slices.Concat(lead, u.guard))
	}
	return slices.AppendSeq(batches, slices.Chunk(slices.Concat(u.turn, u.rest), batchSize))
}

// operations edits a set in place as far as it can. Records reach Cloudflare's servers one by one, so that
// deleting one and posting another could leave a moment with neither.
func operations(e dns.Edit) (ops []operation) {
	wanted := map[entities.DNSRecord]dns.Record{}
	for _, now := range e.After {
		wanted[now.DNSRecord] = now
	}
	var spare []dns.Record
	for _, old := range e.Before {
		now, stays := wanted[old.DNSRecord]
		delete(wanted, old.DNSRecord)
		if !stays {
			spare = append(spare, old)
		} else if old.TTL != now.TTL || old.Proxied != now.Proxied {
			ops = append(ops, patch(e.Name, old, now))
		}
	}
	for _, now := range e.After {
		switch _, missing := wanted[now.DNSRecord]; {
		case missing && len(spare) > 0:
			ops, spare = append(ops, patch(e.Name, spare[0], now)), spare[1:]
		case missing:
			ops = append(ops, post(e.Name, now))
		}
	}
	for _, old := range spare {
		ops = append(ops, deletion(old))
	}
	return ops
}
