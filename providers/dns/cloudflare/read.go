package cloudflare

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

const (
	// pageSize is more than a zone below the Enterprise plan can hold.
	pageSize = "5000"
	// mostPages only keeps a broken server from being read for ever.
	mostPages = 1000

	recordNS entities.RecordType = "NS"
)

// Read lists the whole zone, which as a rule takes one request, and so shows names and marks at one moment.
// In a zone so large that it takes fewer requests, it asks for each name.
func (b *backend) Read(ctx context.Context, names []string, _ ...entities.RecordType) ([]dns.Contents, error) {
	records, err := list[record](ctx, b.client, b.records, url.Values{"per_page": {pageSize}}, 2*len(names)+2)
	if errors.Is(err, errTooManyPages) {
		records, err = b.readEach(ctx, names)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the zone %s: %w", b.zone, err)
	}
	stored, delegated := map[string][]dns.Record{}, map[string]bool{}
	for _, r := range records {
		if name := strings.ToLower(r.Name); r.Type == recordNS {
			delegated[name] = true
		} else {
			stored[name] = append(stored[name], fromAPI(r))
		}
	}
	contents := make([]dns.Contents, len(names))
	for i, name := range names {
		contents[i].Records = stored[name]
		contents[i].Marks = slices.DeleteFunc(slices.Clone(stored[dns.MarkName(name)]), func(r dns.Record) bool {
			return r.Type != entities.RecordTXT && r.Type != entities.RecordCNAME
		})
		for above := name; len(above) > len(b.zone); _, above, _ = strings.Cut(above, ".") {
			if delegated[above] {
				contents[i].Delegation = above
			}
		}
	}
	return contents, nil
}

// readEach reads the zone's delegations, and the records and marks of some names.
func (b *backend) readEach(ctx context.Context, names []string) (records []record, err error) {
	queries := []url.Values{{"type": {string(recordNS)}}}
	for _, name := range names {
		queries = append(queries, url.Values{"name": {name}}, url.Values{"name": {dns.MarkName(name)}})
	}
	for _, query := range queries {
		query.Set("per_page", pageSize)
		more, err := list[record](ctx, b.client, b.records, query, mostPages)
		if err != nil {
			return nil, err
		}
		records = append(records, more...)
	}
	return records, nil
}
