package cloudflare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
)

// A Zone is a zone as Cloudflare lists it.
type Zone struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Status is "active" once the domain's name servers are Cloudflare's.
	Status string `json:"status"`
}

func (z Zone) id() string { return z.ID }

// Active reports whether the world sees the zone's records.
func (z Zone) Active() bool { return z.Status == "active" }

// Zones returns the zones that a token can see, sorted, or only those of a name if one is given. It returns at least one.
// Several accounts can each have a zone of one name: if one is active, the others are left out.
func Zones(ctx context.Context, apiURL string, token entities.Secret, name string) ([]Zone, error) {
	c, err := newClient(apiURL, token)
	if err != nil {
		return nil, err
	}
	const mostPages = 100
	query := url.Values{"per_page": {"50"}}
	if name != "" {
		query.Set("name", name)
	}
	zones, err := list[Zone](ctx, c, "/zones", query, mostPages)
	switch {
	case errors.Is(err, errTooManyPages):
		return nil, errors.New("the token has too many zones to list; set zone")
	case err != nil:
		return nil, fmt.Errorf("listing the token's zones: %w", err)
	}
	active := map[string]bool{}
	for i := range zones {
		z := &zones[i]
		if z.Name, err = entities.ParseRecordName(z.Name); err != nil {
			return nil, fmt.Errorf("listing the token's zones: %w", err)
		}
		active[z.Name] = active[z.Name] || z.Active()
	}
	zones = slices.DeleteFunc(zones, func(z Zone) bool { return name != "" && z.Name != name || active[z.Name] && !z.Active() })
	if len(zones) == 0 {
		return nil, fmt.Errorf("the token has no zone %s: %w", cmp.Or(name, "at all"), ErrNoAccess)
	}
	slices.SortFunc(zones, func(a, b Zone) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return zones, nil
}
