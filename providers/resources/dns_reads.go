package resources

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// A zoneReader reads a zone for all the resources of a run. Names that are asked for during one read share the next,
// so no answer is older than its question.
type zoneReader struct {
	ctx      context.Context
	provider entities.DNSProvider
	reading  sync.Mutex

	mu   sync.Mutex
	next *zoneRead
	// ahead holds the read of each name that no resource has yet asked for.
	ahead sync.Map
}

type zoneRead struct {
	names    []string
	done     chan struct{}
	observed dns.Observed
	err      error
}

func readerOf(call *contract.Call, provider entities.DNSProvider) *zoneReader {
	settings, _ := json.Marshal(provider)
	reader, _ := contract.Shared(call, string(settings), func(ctx context.Context) (*zoneReader, error) {
		return &zoneReader{ctx: ctx, provider: provider}, nil
	})
	return reader
}

func (z *zoneReader) start(names []string) *zoneRead {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.next == nil {
		z.next = &zoneRead{done: make(chan struct{})}
		go z.perform(z.next)
	}
	z.next.names = append(z.next.names, names...)
	return z.next
}

func (z *zoneReader) perform(read *zoneRead) {
	defer close(read.done)
	z.reading.Lock()
	defer z.reading.Unlock()
	z.mu.Lock()
	z.next = nil
	z.mu.Unlock()
	read.observed, read.err = z.readAlone(z.ctx, read.names)
}

func (z *zoneReader) readAlone(ctx context.Context, names []string) (dns.Observed, error) {
	backend, err := backendOf(z.provider)
	if err != nil {
		return dns.Observed{}, err
	}
	return dns.Observe(ctx, backend, nil, names)
}

// finish waits for a read that includes some names. A refusal may be another name's, and is not passed on.
func (z *zoneReader) finish(ctx context.Context, read *zoneRead, names []string) (dns.Observed, error) {
	select {
	case <-ctx.Done():
		return dns.Observed{}, ctx.Err()
	case <-read.done:
	}
	if _, unreachable := errors.AsType[*dns.UnreachableError](read.err); read.err != nil && !unreachable && len(read.names) > len(names) {
		return z.readAlone(ctx, names)
	}
	return read.observed, read.err
}

// ReadAhead starts to read the names of a resource that is about to be registered. The engine asks its resources for
// their differences one at a time, and each would otherwise wait out its own round trips.
var ReadAhead = &contract.Lookup[DNSInputs, struct{}]{
	Token: Package + ":dns:readAhead",
	Read: func(_ context.Context, call *contract.Call, in DNSInputs) (struct{}, error) {
		for _, h := range in.holdings() {
			reader := readerOf(call, h.Provider)
			reader.ahead.Store(h.Names[0], reader.start(h.Names))
		}
		return struct{}{}, nil
	},
}

// settledAhead reports whether what was read ahead leaves an unchanged resource nothing to do.
// A change is never planned from it, as it may be old.
func settledAhead(ctx context.Context, call *contract.Call, req dnsRequest) (bool, error) {
	zs, err := desiredZones(req)
	if err != nil || !req.State.Complete || !reflect.DeepEqual(req.Previous, &req.Inputs) {
		return false, err
	}
	owners := ownersOf(call, req.State)
	for _, z := range zs {
		reader, all := readerOf(call, z.provider), dns.Observed{Names: map[string]dns.Contents{}}
		for _, name := range z.desired {
			read, started := reader.ahead.LoadAndDelete(name.Name)
			if !started {
				return false, nil
			}
			observed, err := reader.finish(ctx, read.(*zoneRead), []string{name.Name})
			if err != nil {
				return false, err
			}
			all.Limits, all.Names[name.Name] = observed.Limits, observed.Names[name.Name]
		}
		if changes, refusal := dns.Plan(owners[0], owners[1:], z.desired, nil, all); refusal != nil || len(changes) > 0 {
			return false, nil
		}
	}
	return true, nil
}
