// Package dns publishes names in a zone that others also write to.
//
// The unit of work is a name. Each name that we publish has a mark: a TXT record at [MarkName] that says who
// owns the name, and which of its record types. Nothing without our mark is ever changed.
//
// [Observe] reads the zone, [Plan] turns what it saw and what is desired into changes, and [Apply] writes and
// confirms them. All the rules are in Plan; a [Backend] only reads and writes.
package dns

import (
	"context"
	"fmt"

	"github.com/metrostate-io/metrostate/entities"
)

// Owner identifies who publishes a name. A name is ours only if all three fields match.
type Owner struct {
	Stack, Unit string
	// ID is a random token of the stack, which tells it from another of the same name.
	ID string
}

// Name is a name as it should be.
type Name struct {
	Name string
	// Records must not be empty: a name is emptied only by releasing it.
	Records []entities.DNSRecord
	// TTL is in seconds. Zero means the backend's default.
	TTL int
	// Proxied routes addresses and aliases through the backend's proxy.
	Proxied bool
	// Visibility is that of the addresses, or empty if the records were not chosen by visibility.
	Visibility entities.Visibility
	// Pinned says that the user asked for this visibility, so that a published name may move to it.
	Pinned bool
	// Published says that the caller has published this name before. A lost mark is then put back,
	// provided that no record is lost by it.
	Published bool
}

// Record is a record as a backend stores it.
type Record struct {
	entities.DNSRecord
	TTL     int
	Proxied bool
	// Handle is the backend's own reference to a stored record. It plays no part in comparisons.
	Handle string
}

// Contents is what is stored for a name, in any order and spelling.
type Contents struct {
	// Records are the name's A, AAAA, CNAME, MX and TXT records. Those of other types may be among them.
	Records []Record
	// Marks are the TXT and CNAME records at the name's [MarkName].
	Marks []Record
	// Delegation is the name, this one or one above it, at which NS records hand it to another zone.
	Delegation string
}

// Limits says what a backend can store.
type Limits struct {
	// Zone is the zone's name, in canonical form.
	Zone                       string
	DefaultTTL, MinTTL, MaxTTL int
	// ProxiedTTL is the TTL that every proxied record is given. Zero means that there is no proxy.
	ProxiedTTL int
	// ApexCNAME says that the zone's own name can be an alias. The backend serves it as addresses, so that
	// records of other types can stand beside it.
	ApexCNAME bool
}

// A Backend reads and writes one zone. It is safe for concurrent use.
type Backend interface {
	Limits() Limits
	// Read returns the contents of each name, in order, from the authoritative source. It follows no wildcard
	// or CNAME, and fails unless it has read everything. Given types, it may leave out records of others.
	Read(ctx context.Context, names []string, types ...entities.RecordType) ([]Contents, error)
	// Write carries out changes in order, stops at the first that fails, and returns how many are done.
	// As far as the service allows, each is atomic, and fails if the name's mark is no longer as it was read.
	Write(ctx context.Context, changes []Change) (done int, err error)
}

// UnreachableError means that a backend gave no answer, as opposed to a refusal.
type UnreachableError struct {
	Server string
	Err    error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("DNS server %s is unreachable: %v", e.Server, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// ConflictError means that a name holds something that is not ours to change.
type ConflictError struct {
	Name, Reason string
}

func (e *ConflictError) Error() string { return e.Name + " " + e.Reason }
