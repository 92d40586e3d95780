package cloudflare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	api "github.com/cloudflare/cloudflare-go"
	"golang.org/x/time/rate"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// DefaultAPIURL is where Cloudflare serves its API.
const DefaultAPIURL = "https://api.cloudflare.com/client/v4"

// ErrNoAccess means that the token is not allowed what it asked for. Cloudflare says the same of a zone that is gone.
var ErrNoAccess = errors.New("check that the zone exists, and that apiToken is current and has the permissions Zone Read and DNS Edit for it")

type client struct {
	url, token string
	// raw is the one call of Cloudflare's client that we need: it has no other for batches, and its listings take
	// a short or unsuccessful answer for a whole one. Holding no more lets the linker drop its other methods.
	raw func(ctx context.Context, method, path string, body any, header http.Header) (api.RawResponse, error)
}

func newClient(apiURL string, secret entities.Secret) (*client, error) {
	apiURL, err := entities.ParseServiceURL(cmp.Or(apiURL, DefaultAPIURL))
	if err != nil {
		return nil, fmt.Errorf("apiUrl: %w", err)
	}
	token, err := secrets.Resolve(secret)
	if err != nil {
		return nil, fmt.Errorf("apiToken: %w", err)
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		return nil, errors.New("apiToken must be the token alone, without quotes, spaces or the word Bearer")
	}
	apiURL = strings.TrimRight(apiURL, "/")
	// The client's own limiter spaces all requests by 250 ms, yet knows nothing of other clients in the process.
	// Its retries ignore Retry-After, and repeat writes. The transport does both jobs in their place.
	cf, err := api.NewWithAPIToken(token, api.BaseURL(apiURL), api.UserAgent("metrostate"),
		api.UsingRateLimit(float64(rate.Inf)), api.UsingRetryPolicy(0, 0, 0), api.HTTPClient(httpClient(apiURL)))
	if err != nil {
		return nil, err
	}
	return &client{apiURL, token, cf.Raw}, nil
}

// A refusal is an answer by which Cloudflare says that it has done nothing.
type refusal struct {
	status int
	codes  []int
	reason string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("Cloudflare answered HTTP %d: %s", r.status, r.reason)
	if r.deniesAccess() {
		text += "; " + ErrNoAccess.Error()
	}
	return text
}

func (r *refusal) Is(target error) bool { return target == ErrNoAccess && r.deniesAccess() }

func (r *refusal) deniesAccess() bool {
	const malformedToken, noSuchZone = 6003, 7003
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden ||
		slices.Contains(r.codes, malformedToken) || slices.Contains(r.codes, noSuchZone)
}

// call makes one request. Its errors never hold the token, even if the answer repeats it.
func (c *client) call(ctx context.Context, method, path string, body any) (api.RawResponse, error) {
	response, err := c.raw(ctx, method, path, body, nil)
	if err == nil && response.Success {
		return response, nil
	}
	if ctx.Err() != nil {
		return response, ctx.Err()
	}
	if limited, ok := errors.AsType[*rateLimitError](err); ok {
		return response, limited
	}
	redact := func(err error) string { return strings.ReplaceAll(err.Error(), c.token, "[secret]") }
	if err == nil {
		return response, &refusal{status: http.StatusOK, reason: cmp.Or(redact(api.Error{Errors: response.Errors}), "the answer does not report success")}
	}
	if answer, ok := errors.AsType[*api.Error](err); ok {
		return response, &refusal{answer.StatusCode, answer.ErrorCodes, redact(answer)}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return response, &dns.UnreachableError{Server: c.url, Err: errors.New(redact(err))}
}

var errTooManyPages = errors.New("the list has too many pages")

// list reads every item of a list, or fails. Pages shift when the list changes, and may then hide an item,
// so it starts again unless the items add up to what each page said.
func list[T interface{ id() string }](ctx context.Context, c *client, path string, query url.Values, mostPages int) ([]T, error) {
	for range 3 {
		var items []T
		ids, totals := map[string]bool{}, map[int]bool{}
		for page := 1; ; page++ {
			query.Set("page", strconv.Itoa(page))
			response, err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
			if err != nil {
				return nil, err
			}
			var more []T
			info := response.ResultInfo
			if json.Unmarshal(response.Result, &more) != nil || info == nil {
				return nil, fmt.Errorf("the answer from %s%s is not a page of a list", c.url, path)
			}
			if info.Total > mostPages*info.PerPage {
				return nil, errTooManyPages
			}
			items, totals[info.Total] = append(items, more...), true
			for _, item := range more {
				ids[item.id()] = true
			}
			if len(more) == 0 || len(items) >= info.Total {
				break
			}
		}
		if len(totals) == 1 && totals[len(items)] && len(ids) == len(items) {
			return items, nil
		}
	}
	return nil, errors.New("three times, Cloudflare's list was incomplete or changed while it was read; run again")
}
