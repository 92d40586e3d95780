package metropolis

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/net/proxy"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

const (
	// connectTimeout bounds one attempt at one address. Nothing else waits for that attempt.
	connectTimeout = 10 * time.Second
	// maxRetryDelay is short, so that a new leader is found soon after it starts to serve.
	maxRetryDelay = 400 * time.Millisecond
	minRetryDelay = 25 * time.Millisecond
)

var (
	// curatorKeepalive is for curators only: other services hang up on a client that pings this often.
	curatorKeepalive = grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second})

	quickReconnect = grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: minRetryDelay, Multiplier: 2, Jitter: 0.2, MaxDelay: maxRetryDelay},
		MinConnectTimeout: 2 * connectTimeout,
	})
)

// dialer opens TCP connections, through a SOCKS5 proxy if it has one.
type dialer struct {
	proxy.ContextDialer
	proxyAddress string
}

func newDialer(proxyText string) (dialer, error) {
	address, err := parseProxy(proxyText)
	if err != nil || address == "" {
		return dialer{ContextDialer: &net.Dialer{}}, err
	}
	socks, err := proxy.SOCKS5("tcp", address, nil, &proxyLink{})
	if err != nil {
		return dialer{}, fmt.Errorf("proxy %s: %w", address, err)
	}
	return dialer{ContextDialer: socks.(proxy.ContextDialer), proxyAddress: address}, nil
}

// proxyLink dials the proxy itself, so that its failure is not blamed on a node.
type proxyLink struct{ net.Dialer }

func (l *proxyLink) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := l.Dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errProxyDown, err)
	}
	return conn, nil
}

// connect returns a channel that is ready, or the error that gRPC would have flattened to text.
func (d dialer) connect(ctx context.Context, address string, config *tls.Config, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	conn, err := grpc.NewClient("passthrough:///metropolis", append(options,
		quickReconnect,
		grpc.WithTransportCredentials(reportingTLS{credentials.NewTLS(config), fail}),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := d.DialContext(ctx, "tcp", address)
			if err != nil {
				fail(err)
			}
			return conn, err
		}),
	)...)
	if err != nil {
		return nil, err
	}
	for state := conn.GetState(); state != connectivity.Ready; state = conn.GetState() {
		if state == connectivity.TransientFailure {
			fail(errors.New("the server hung up"))
		}
		conn.Connect()
		if !conn.WaitForStateChange(ctx, state) {
			_ = conn.Close()
			return nil, context.Cause(ctx)
		}
	}
	return conn, nil
}

type reportingTLS struct {
	credentials.TransportCredentials
	report func(error)
}

func (t reportingTLS) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := t.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if err != nil {
		t.report(err)
	}
	return conn, info, err
}

// offeredCA cannot verify the server, and so shows it no certificate.
func (d dialer) offeredCA(ctx context.Context, address string) (*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := d.connect(ctx, address, &tls.Config{InsecureSkipVerify: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	response, err := curatorpb.NewCuratorLocalClient(conn).GetCACertificate(ctx, &curatorpb.GetCACertificateRequest{})
	if err != nil {
		return nil, fmt.Errorf("fetching the CA: %w", err)
	}
	return x509.ParseCertificate(response.GetIdentityCaCertificate())
}
