package metropolis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

var (
	// ErrClosed is returned by a Client or Resolver after Close.
	ErrClosed = errors.New("the Metropolis resolver is closed")
	// ErrWrongTarget is returned when a Resolver is used for anything but Target.
	ErrWrongTarget = errors.New("the only Metropolis target is " + Target)
	// ErrNoCredentials is returned for a connection without credentials.
	ErrNoCredentials = errors.New("a Metropolis connection needs credentials")
	// ErrDifferentCluster matches every error that comes of an unexpected CA.
	ErrDifferentCluster = errors.New("this is a different cluster")
	// ErrNodeNotFound matches a call about a node that the cluster does not list.
	ErrNodeNotFound = errors.New("the cluster has no such node")

	errProxyDown = errors.New("cannot connect to the SOCKS5 proxy")
)

// WrongNodeError reports that another node of the cluster has the wanted node's address.
type WrongNodeError struct{ Want, Got string }

func (e *WrongNodeError) Error() string {
	return fmt.Sprintf("%s answered instead of %s", e.Got, e.Want)
}

// Cause is the reason that an address was of no use.
type Cause string

// The causes, from the one that says most about a cluster to the one that says least.
const (
	CauseNotOwner    Cause = "not the owner"
	CauseNoLeader    Cause = "no leader"
	CauseWrongCA     Cause = "wrong CA"
	CauseProxyDown   Cause = "proxy down"
	CauseHandshake   Cause = "handshake failed"
	CauseRefused     Cause = "refused"
	CauseUnknownHost Cause = "unknown host"
	CauseNoRoute     Cause = "no route"
	CauseSilent      Cause = "silent"
)

type advice struct {
	cause Cause
	text  string
}

// rankedAdvice is in the order of the constants.
var rankedAdvice = []advice{
	{CauseNotOwner, "the cluster does not accept these credentials as its owner's"},
	{CauseNoLeader, "members answer, but the cluster has lost its quorum, or the leader's address cannot be reached from here and needs an endpoint or a proxy"},
	{CauseWrongCA, "the credentials and the endpoints belong to different clusters"},
	{CauseProxyDown, "check that the proxy is running"},
	{CauseHandshake, "something answers, but not the Metropolis node expected"},
	{CauseRefused, "the node is starting or does not serve this port; an endpoint must be a consensus member of a cluster with quorum"},
	{CauseUnknownHost, "check the spelling of the endpoints"},
	{CauseNoRoute, "check the network, and whether the nodes are powered on"},
	{CauseSilent, "the nodes are down, a firewall drops the packets, or a proxy is needed"},
}

// Attempt is the latest outcome at one address.
type Attempt struct {
	Address string
	Cause   Cause
	Err     error // the detail; nil for a silent address
}

// UnreachableError reports that no address led to the leader, or to the wanted node.
type UnreachableError struct {
	Attempts []Attempt // sorted by address
	Proxy    string    // empty without one
}

// Cause returns the likely cause: the most telling one among the attempts.
func (e *UnreachableError) Cause() Cause { return e.advice().cause }

func (e *UnreachableError) advice() advice {
	for _, a := range rankedAdvice {
		if e.has(a.cause) {
			return a
		}
	}
	return advice{CauseSilent, "there is no endpoint to try"}
}

func (e *UnreachableError) Error() string {
	var text strings.Builder
	text.WriteString("cannot reach Metropolis")
	if e.Proxy != "" {
		text.WriteString(" through the proxy " + e.Proxy)
	}
	likely := e.advice()
	fmt.Fprintf(&text, ": %s (%s)", likely.cause, likely.text)
	for _, attempt := range e.Attempts {
		fmt.Fprintf(&text, "\n  %s: %s", attempt.Address, attempt.Cause)
		if attempt.Err != nil {
			fmt.Fprintf(&text, ": %v", attempt.Err)
		}
	}
	return text.String()
}

// Unwrap returns the details of the attempts.
func (e *UnreachableError) Unwrap() []error {
	var details []error
	for _, attempt := range e.Attempts {
		if attempt.Err != nil {
			details = append(details, attempt.Err)
		}
	}
	return details
}

func (d dialer) unreachable(attempts ...Attempt) *UnreachableError {
	return &UnreachableError{Attempts: attempts, Proxy: d.proxyAddress}
}

func (e *UnreachableError) has(causes ...Cause) bool {
	return slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return slices.Contains(causes, a.Cause) })
}

func (e *UnreachableError) hasOnly(cause Cause) bool {
	return e.has(cause) && !slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.Cause != cause })
}

// failedConnection classifies an error of dialer.connect.
func failedConnection(address string, err error) Attempt {
	var (
		lookup  *net.DNSError
		network *net.OpError
	)
	attempt := Attempt{Address: address, Cause: CauseHandshake, Err: err}
	switch {
	case errors.Is(err, ErrDifferentCluster):
		attempt.Cause = CauseWrongCA
	case errors.Is(err, errProxyDown):
		attempt.Cause = CauseProxyDown
	case errors.Is(err, context.DeadlineExceeded):
		attempt.Cause, attempt.Err = CauseSilent, nil
	case errors.As(err, &lookup):
		attempt.Cause = CauseUnknownHost
	case strings.Contains(err.Error(), "refused"): // a proxy's answer comes only as text
		attempt.Cause = CauseRefused
	case errors.As(err, &network) && (network.Op == "dial" || network.Op == "socks connect"):
		attempt.Cause = CauseNoRoute
	}
	if outer, ok := attempt.Err.(*net.OpError); ok {
		attempt.Err = outer.Err // without the addresses, which the report has already
	}
	return attempt
}
