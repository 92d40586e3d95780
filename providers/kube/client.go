package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	requestTimeout = 30 * time.Second
	pageSize       = 500
)

// ErrNotFound matches the error of a request for something that does not exist.
var ErrNotFound = errors.New("not found")

// StatusError is an answer of the API server that is not a success.
type StatusError struct {
	Server, Request string
	Code            int
	Message         string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("Kubernetes API at %s: %s: %s (%d)", e.Server, e.Request, cmp.Or(e.Message, http.StatusText(e.Code)), e.Code)
}

func (e *StatusError) Is(target error) bool {
	return target == ErrNotFound && e.Code == http.StatusNotFound
}

// UnreachableError means that the API server gave no answer, as opposed to a refusal or a wrong certificate.
type UnreachableError struct {
	Server string
	Err    error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("Kubernetes API at %s is unreachable: %v", e.Server, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// Client makes requests to one API server, each bounded to 30 seconds. It is safe for concurrent use.
// A path is from the server's root, escaped, and may have a query: /api/v1/nodes?labelSelector=a%3Db.
type Client struct {
	http         *http.Client
	base, server string
	pageSize     int
	failover     *failover // in place of the fields above, for several servers
}

// NewClient checks the credentials' form. It does not contact the server.
func NewClient(config *Config) (*Client, error) {
	for _, cluster := range config.config.Clusters {
		// The library's own complaint would quote the proxy's password.
		if u, err := url.Parse(cluster.ProxyURL); cluster.ProxyURL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "socks5") {
			return nil, errors.New("kubeconfig: proxy-url must be an http://, https:// or socks5:// URL")
		}
	}
	settings, err := clientcmd.NewDefaultClientConfig(*config.config.DeepCopy(), &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	settings.UserAgent = "metrostate"
	if settings.ExecProvider != nil {
		settings.ExecProvider.StdinUnavailable = true
	}
	client, err := rest.HTTPClientFor(settings)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	// The transport adds the token to every request, so a redirect would take it to another host.
	direct := &http.Client{Transport: client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Client{http: direct, base: strings.TrimSuffix(settings.Host, "/"), server: config.endpoint.String(), pageSize: pageSize}, nil
}

// Get returns the object at a path.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return Do[T](ctx, c, Request{Method: http.MethodGet, Path: path})
}

// List returns every item of the collection at a path, or an error: never a part of it.
func List[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	type page struct {
		Metadata *struct {
			Continue string `json:"continue"`
		} `json:"metadata"`
		Items []T `json:"items"`
	}
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var items []T
	for query := (url.Values{"limit": {fmt.Sprint(c.pageSize)}}); ; {
		p, err := Get[page](ctx, c, path+separator+query.Encode())
		if err != nil {
			return nil, err
		}
		if items = append(items, p.Items...); p.Metadata == nil || p.Metadata.Continue == "" {
			return items, nil
		}
		query.Set("continue", p.Metadata.Continue)
	}
}

// Request is a call with an optional JSON body. A PATCH is a JSON merge patch.
type Request struct {
	Method, Path string
	Body         json.RawMessage
}

// Do makes a request and decodes the answer. Use struct{} for an answer of no interest.
func Do[T any](ctx context.Context, c *Client, request Request) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	type result struct {
		body []byte
		err  error
	}
	// An exec plugin ignores the context, so the wait for it is bounded here.
	results := make(chan result, 1)
	go func() {
		body, err := c.send(ctx, request)
		results <- result{body, err}
	}()
	var r result
	select {
	case r = <-results:
	case <-ctx.Done():
		if r.err = c.classify(ctx.Err()); c.failover != nil {
			r = <-results // It runs no exec plugin, and knows what went wrong with each server.
		}
	}
	var out T
	if r.err != nil {
		return out, r.err
	}
	if err := json.Unmarshal(r.body, &out); err != nil {
		return out, fmt.Errorf("%s did not answer %s %s as a Kubernetes API server does: %w", c.server, request.Method, request.Path, err)
	}
	return out, nil
}

// write sends an object, and has no use for the answer.
func write(ctx context.Context, c *Client, method, path string, object any) error {
	body, err := json.Marshal(object)
	if err == nil {
		_, err = Do[struct{}](ctx, c, Request{method, path, body})
	}
	return err
}

func (c *Client) send(ctx context.Context, request Request) ([]byte, error) {
	if c.failover != nil {
		return c.failover.send(ctx, request)
	}
	req, err := http.NewRequestWithContext(ctx, request.Method, c.base+request.Path, bytes.NewReader(request.Body))
	if err != nil {
		return nil, c.classify(err)
	}
	req.Header.Set("Accept", "application/json")
	if req.Header.Set("Content-Type", "application/json"); request.Method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.classify(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.classify(err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		var status struct {
			Message string `json:"message"`
			Details struct {
				Causes []struct{ Reason, Message string }
			} `json:"details"`
		}
		_ = json.Unmarshal(body, &status) // A proxy's error page has no message.
		for _, cause := range status.Details.Causes {
			if cause.Reason == "DisruptionBudget" { // Only the cause names the budget.
				status.Message += " " + cause.Message
			}
		}
		return nil, &StatusError{c.server, request.Method + " " + request.Path, resp.StatusCode, status.Message}
	}
	return body, nil
}

func (c *Client) classify(err error) error {
	// The URL is dropped, since it may hold a password.
	if urlErr := new(url.Error); errors.As(err, &urlErr) {
		err = urlErr.Err
	}
	var netErr net.Error
	switch opErr := new(net.OpError); {
	case errors.Is(err, context.Canceled):
	case errors.As(err, &opErr) && opErr.Op == "remote error": // A TLS alert is an answer.
	case errors.As(err, &netErr), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &UnreachableError{c.server, err}
	}
	return fmt.Errorf("calling the Kubernetes API at %s: %w", c.server, err)
}
