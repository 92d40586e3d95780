package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// firstPatience is how long a server has to answer before the next is asked. It doubles with each round.
const firstPatience = 2 * time.Second

// Failover returns a client for a cluster with several API servers. It stays with the one that last answered, and
// otherwise asks them in order, round after round. A request may so arrive twice, and must be safe to repeat.
func Failover(servers func() []*Client) *Client {
	return &Client{server: "every controller", pageSize: pageSize, failover: &failover{servers: servers}}
}

// Over returns a client that sends its requests through a transport, such as that of a sandbox in this process.
func Over(transport http.RoundTripper, server string) *Client {
	return &Client{http: &http.Client{Transport: connectionless{transport}}, base: "https://" + server, server: server, pageSize: pageSize}
}

type connectionless struct{ http.RoundTripper }

func (connectionless) CloseIdleConnections() {}

type failover struct {
	servers func() []*Client
	last    atomic.Pointer[Client]
}

func (f *failover) send(ctx context.Context, request Request) ([]byte, error) {
	failure := errors.New("the cluster has no Kubernetes API server")
	for patience := firstPatience; ; patience = min(2*patience, requestTimeout) {
		servers := slices.Clone(f.servers())
		if i := slices.Index(servers, f.last.Load()); i > 0 {
			servers[0], servers[i] = servers[i], servers[0]
		}
		for _, server := range servers {
			attempt, cancel := context.WithTimeout(ctx, patience)
			body, err := server.send(attempt, request)
			cancel()
			if !isOutage(err) {
				f.last.Store(server)
				return body, err
			}
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, ctx.Err()
			}
			// A connection to a machine that restarted without a goodbye would swallow the next request too.
			utilnet.CloseIdleConnectionsFor(server.http.Transport)
			failure = err
		}
		if pause(ctx, patience/10) != nil {
			return nil, fmt.Errorf("no controller answers: %w", failure)
		}
	}
}

// isOutage tells a failure of one server, or of its etcd, from the cluster's answer.
func isOutage(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code > http.StatusInternalServerError || status.Code == http.StatusInternalServerError && strings.Contains(status.Message, "etcd")
	}
	return err != nil
}

func hasCode(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
