package metropolis

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
)

const (
	ownerName = "owner"
	// maxBootPoll bounds the pause between two attempts at a machine that is still booting.
	maxBootPoll = 2 * time.Second
)

// A Claimant holds an owner key, and has yet to be given the certificate for it.
type Claimant struct {
	addresses []string
	dialer    dialer
	pinnedCA  string
	// selfSigned proves to a cluster that we hold the key.
	selfSigned *Credentials
}

// NewClaimant resolves a connection's endpoints, proxy and owner key, as Connect does, and dials nothing.
// With a CAFingerprint, only that cluster is claimed. Without, the first that accepts the key is trusted.
func NewClaimant(connection entities.MetropolisConnection) (*Claimant, error) {
	key, err := resolveOwnerKey(connection.OwnerKey)
	if err != nil {
		return nil, err
	}
	c := &Claimant{selfSigned: &Credentials{key: func() ed25519.PrivateKey { return key }}}
	template := &x509.Certificate{
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	if c.selfSigned.certificate, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	if connection.CAFingerprint != "" {
		if c.pinnedCA, err = entities.ParseFingerprint(connection.CAFingerprint); err != nil {
			return nil, err
		}
	}
	if c.dialer, err = newDialer(cmp.Or(connection.Proxy, os.Getenv(EnvProxy))); err != nil {
		return nil, err
	}
	c.addresses, err = Addresses(connection)
	return c, err
}

// String lists the addresses that Claim tries.
func (c *Claimant) String() string { return strings.Join(c.addresses, ", ") }

// Claim waits until a cluster at one of the endpoints issues the owner's certificate. It changes nothing, and can be
// repeated. It gives up when ctx ends, or when every endpoint has turned out to be another's cluster.
// waiting, if not nil, hears of each failed attempt.
func (c *Claimant) Claim(parent context.Context, waiting func(Attempt)) (*Credentials, error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	type outcome struct {
		index       int
		credentials *Credentials
		failure     Attempt
	}
	outcomes, failure := make(chan outcome), c.dialer.unreachable()
	for i, address := range c.addresses {
		failure.Attempts = append(failure.Attempts, Attempt{Address: address, Cause: CauseSilent})
		go func() {
			delays := retryDelays()
			delays.MaxInterval = maxBootPoll
			for ; ctx.Err() == nil; sleep(ctx, delays.NextBackOff(), nil) {
				credentials, failure := c.claimAt(ctx, address)
				select {
				case outcomes <- outcome{i, credentials, failure}:
				case <-ctx.Done():
				}
			}
		}()
	}
	mayYield := func(a Attempt) bool { return a.Cause != CauseNotOwner && a.Cause != CauseWrongCA }
	for slices.ContainsFunc(failure.Attempts, mayYield) {
		select {
		case <-ctx.Done():
			return nil, blameContext(parent, failure)
		case o := <-outcomes:
			if o.credentials != nil {
				return o.credentials, nil
			}
			if ctx.Err() == nil { // An attempt that was cut short says less than the one before it.
				if failure.Attempts[o.index] = o.failure; waiting != nil {
					waiting(o.failure)
				}
			}
		}
	}
	return nil, failure
}

func (c *Claimant) claimAt(ctx context.Context, address string) (*Credentials, Attempt) {
	ca, err := c.dialer.offeredCA(ctx, address)
	if err != nil {
		return nil, failedConnection(address, err)
	}
	if found := fingerprint(ca); c.pinnedCA != "" && found != c.pinnedCA {
		return nil, failedConnection(address, fmt.Errorf("%w: it has the CA %s, and caFingerprint is %s", ErrDifferentCluster, found, c.pinnedCA))
	}
	credentials, err := c.escrow(ctx, address, ca)
	if unreachable, ok := errors.AsType[*UnreachableError](err); ok {
		at := slices.IndexFunc(unreachable.Attempts, func(a Attempt) bool { return a.Cause == unreachable.Cause() })
		return nil, unreachable.Attempts[at]
	} else if err != nil {
		return nil, failedConnection(address, err)
	}
	return credentials, Attempt{}
}

func (c *Claimant) escrow(ctx context.Context, address string, ca *x509.Certificate) (*Credentials, error) {
	key := c.selfSigned.key
	client, err := Dial(ctx, Config{
		Endpoints: []string{address}, Proxy: c.dialer.proxyAddress,
		Credentials: &Credentials{key: key, certificate: c.selfSigned.certificate, ca: ca},
	})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	public := key().Public().(ed25519.PublicKey)
	var response *apipb.EscrowResponse
	err = client.call(ctx, "asking for the owner's certificate", func(ctx context.Context) error {
		stream, err := apipb.NewAAAClient(client.conn).Escrow(ctx)
		if err != nil {
			return err
		}
		// Recv reports why a Send failed.
		_ = stream.Send(&apipb.EscrowRequest{Parameters: &apipb.EscrowRequest_Parameters{RequestedIdentityName: ownerName, PublicKey: public}})
		response, err = stream.Recv()
		return err
	})
	if err != nil {
		return nil, err
	}
	issued, err := x509.ParseCertificate(response.GetEmittedCertificate())
	if err != nil || !public.Equal(issued.PublicKey) {
		return nil, errors.New("the cluster's answer holds no certificate for the owner key")
	}
	return (&Credentials{key: key, certificate: issued}).withCA(ca)
}

// OfferedCA returns the fingerprint of the CA that the first endpoint to answer says it has. Nothing vouches for it.
func (c *Claimant) OfferedCA(ctx context.Context) (string, error) {
	failure := c.dialer.unreachable()
	for _, address := range c.addresses {
		ca, err := c.dialer.offeredCA(ctx, address)
		if err == nil {
			return fingerprint(ca), nil
		}
		failure.Attempts = append(failure.Attempts, failedConnection(address, err))
	}
	return "", failure
}
