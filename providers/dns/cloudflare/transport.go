package cloudflare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// requestTimeout bounds one request and its answer.
	requestTimeout = 30 * time.Second
	// longestWait covers the five minutes for which Cloudflare blocks a user who exceeds the rate limit.
	longestWait = 6 * time.Minute
	// readRetries is how often a read is repeated after a failure on the way or in the server.
	readRetries = 2
)

// budgets holds a *rate.Limiter for each API address, which all the clients of a process share.
var budgets sync.Map

func httpClient(apiURL string) *http.Client {
	// In any five minutes this allows 1,100 of the 1,200 requests that Cloudflare grants a user.
	budget, _ := budgets.LoadOrStore(apiURL, rate.NewLimiter(2, 500))
	return &http.Client{
		Transport: transport{budget.(*rate.Limiter)},
		// A redirect would turn a write into a read, and could take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error {
			return errors.New("it answers with a redirect; set apiUrl to the API itself")
		},
	}
}

// A rateLimitError means that Cloudflare asks for a longer wait than we are willing to make.
type rateLimitError struct{ wait time.Duration }

func (e *rateLimitError) Error() string {
	return fmt.Sprintf("Cloudflare's rate limit is exceeded (HTTP 429); run again in %s", e.wait)
}

// transport keeps to the rate limit. It repeats a write only after HTTP 429, which says that nothing was done.
type transport struct{ budget *rate.Limiter }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var waited time.Duration
	for failures := 0; ; {
		response, err := t.attempt(req)
		var wait time.Duration
		switch {
		case err == nil && response.StatusCode == http.StatusTooManyRequests:
			wait = retryAfter(response.Header.Get("Retry-After"), max(waited, time.Second))
			if waited += wait; waited > longestWait {
				return nil, &rateLimitError{wait}
			}
		case (err != nil || response.StatusCode >= 500) && req.Method == http.MethodGet && failures < readRetries:
			failures++
			wait = time.Duration(failures) * 250 * time.Millisecond
		default:
			return response, err
		}
		select {
		case <-time.After(wait):
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
	}
}

// attempt sends a request and reads its whole answer, so that one cut short counts as a failure.
func (t transport) attempt(req *http.Request) (response *http.Response, err error) {
	if err := t.budget.Wait(req.Context()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	req = req.Clone(ctx)
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if response, err = http.DefaultTransport.RoundTrip(req); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// retryAfter reads the header, which Cloudflare gives in seconds.
func retryAfter(header string, otherwise time.Duration) time.Duration {
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return otherwise
}
