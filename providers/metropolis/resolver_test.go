package metropolis_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/sandbox"
)

// beforeTimeouts is less than the resolver waits for a silent address or a
// keepalive. What ends sooner has not waited for either.
const beforeTimeouts = 9 * time.Second

func startSandbox(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	s, err := sandbox.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func sandboxNode(s *sandbox.Sandbox, id string) sandbox.Node {
	node, _ := s.Node(id)
	return node
}

// configFor reaches a sandbox through the given nodes alone.
func configFor(s *sandbox.Sandbox, ids ...string) metropolis.Config {
	config := metropolis.Config{Proxy: s.Proxy(), Credentials: must(metropolis.LoadCredentials(s.ConfigDir()))}
	for _, id := range ids {
		config.Endpoints = append(config.Endpoints, sandboxNode(s, id).Address)
	}
	return config
}

func followers(s *sandbox.Sandbox) []string {
	return slices.DeleteFunc(s.Controllers(), func(id string) bool { return id == s.Leader() })
}

// logbook lets a test wait for what the resolver has learned.
type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) awaitMembers(t *testing.T, ids ...string) {
	t.Helper()
	for _, id := range ids {
		eventually(t, id+" is learned", func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return strings.Contains(l.text.String(), `"learned a member" node=`+id)
		})
	}
}

func withLogbook(config metropolis.Config) (metropolis.Config, *logbook) {
	book := &logbook{}
	config.Logger = slog.New(slog.NewTextHandler(book, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return config, book
}

func wantLeader(t *testing.T, client *metropolis.Client, id string) {
	t.Helper()
	eventually(t, id+" is the leader", func() bool {
		_, err := client.Info(t.Context())
		check(t, err)
		return must(client.Leader(t.Context())).ID == id
	})
}

func TestFollowsLeadershipFromOneFollower(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{Workers: 50})
	client := dial(t, configFor(s, followers(s)[0]))
	wantLeader(t, client, s.Leader())
	for _, id := range s.Controllers() {
		check(t, s.MoveLeader(id))
		wantLeader(t, client, id)
	}
	if calls := s.Calls(); calls["GetNodes"] != 0 {
		t.Errorf("finding the members listed the nodes: %v", calls)
	}
}

func TestSilentAddressesDelayNothing(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{Workers: 8})
	for _, id := range s.Workers() {
		check(t, s.Silence(id))
	}
	config := configFor(s, append(s.Workers(), followers(s)[0])...)
	config.Timeout = beforeTimeouts
	start := time.Now()
	client := dial(t, config)
	t.Log("connected in", time.Since(start))
	wantLeader(t, client, s.Leader())
}

func TestFollowsMembership(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{Controllers: 1, Workers: 3})
	first := s.Leader()
	config, book := withLogbook(configFor(s, first))
	client := dial(t, config)
	for _, id := range s.Workers() {
		check(t, s.SetRoles(id, sandbox.Roles{ConsensusMember: true, KubernetesWorker: true}))
	}
	book.awaitMembers(t, s.Workers()...)

	check(t, s.PowerOff(first))
	eventually(t, "there is a new leader", func() bool { return s.Leader() != "" && s.Leader() != first })
	wantLeader(t, client, s.Leader())
}

func TestACallInFlightLeavesAFrozenLeader(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	frozen := s.Leader()
	config, book := withLogbook(configFor(s, frozen))
	config.Timeout = beforeTimeouts
	client := dial(t, config)
	book.awaitMembers(t, s.Controllers()...)
	s.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Method == "GetNodes" && call.Server == frozen {
			return s.Silence(frozen)
		}
		return nil
	}})
	start := time.Now()
	nodes, err := client.Nodes(t.Context(), "")
	t.Log("answered, election included, in", time.Since(start))
	if err != nil || len(nodes) != 3 || must(client.Leader(t.Context())).ID == frozen {
		t.Errorf("got %d nodes and %v, want 3 from the successor", len(nodes), err)
	}
}

func TestABareChannelLeavesAFrozenLeader(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	frozen := s.Leader()
	resolver := must(metropolis.NewResolver(configFor(s)))
	defer resolver.Close()
	conn := must(resolver.Dial(grpc.WithDefaultCallOptions(grpc.WaitForReady(true))))
	defer func() { check(t, conn.Close()) }()
	for _, endpoint := range s.Endpoints() {
		check(t, resolver.AddEndpoint(endpoint))
	}
	s.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Method == "GetClusterInfo" && call.Server == frozen {
			return s.Silence(frozen)
		}
		return nil
	}})
	ctx, cancel := context.WithTimeout(t.Context(), beforeTimeouts)
	defer cancel()
	management := apipb.NewManagementClient(conn)
	if _, err := management.GetClusterInfo(ctx, &apipb.GetClusterInfoRequest{}); status.Code(err) != codes.Unavailable {
		t.Fatalf("the call in flight gave %v, want Unavailable", err)
	}
	_, err := management.GetClusterInfo(ctx, &apipb.GetClusterInfoRequest{})
	check(t, err)
}

func TestALeaderIsReachedWhateverAddressItReports(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{Workers: 1})
	leader, follower, silent := s.Leader(), followers(s)[0], s.Workers()[0]
	check(t, s.Silence(silent))
	for _, reported := range []string{"", sandboxNode(s, silent).Address, sandboxNode(s, follower).Address} {
		check(t, s.SetAddress(leader, reported))
		config := configFor(s, follower, leader)
		client := dial(t, config)
		wantLeader(t, client, leader)
		if got, want := must(client.Leader(t.Context())).Address, must(metropolis.ParseAddress(config.Endpoints[1])); got != want {
			t.Errorf("reporting %q: reached at %s, want %s", reported, got, want)
		}
	}
}

func TestAnElectionIsSatOut(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*sandbox.Sandbox) (end func()){
		"no leader":         func(s *sandbox.Sandbox) func() { s.RemoveLeader(); return s.RestoreLeader },
		"every port closed": func(s *sandbox.Sandbox) func() { s.Stop(); return s.Resume },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSandbox(t, sandbox.Options{})
			client := dial(t, configFor(s, s.Leader()))
			defer time.AfterFunc(2*time.Second, interrupt(s)).Stop()
			_, err := client.Nodes(t.Context(), "")
			check(t, err)
		})
	}
}

func TestUnreachableNamesAddressesAndCause(t *testing.T) {
	t.Parallel()
	// A hopeless case must give up by itself; the others get a short timeout.
	for cause, spoil := range map[metropolis.Cause]func(*testing.T, *sandbox.Sandbox, *metropolis.Config){
		metropolis.CauseWrongCA: func(_ *testing.T, _ *sandbox.Sandbox, c *metropolis.Config) { c.Credentials = newPKI().credentials() },
		metropolis.CauseRefused: func(_ *testing.T, s *sandbox.Sandbox, _ *metropolis.Config) { s.Stop() },
		metropolis.CauseProxyDown: func(t *testing.T, _ *sandbox.Sandbox, c *metropolis.Config) {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			c.Proxy = listener.Addr().String()
			check(t, listener.Close())
		},
		metropolis.CauseHandshake: func(t *testing.T, _ *sandbox.Sandbox, c *metropolis.Config) {
			web := httptest.NewServer(http.NotFoundHandler())
			t.Cleanup(web.Close)
			c.Proxy, c.Endpoints = "", []string{web.Listener.Addr().String()}
		},
		metropolis.CauseNoRoute: func(t *testing.T, s *sandbox.Sandbox, _ *metropolis.Config) {
			for _, id := range s.Controllers() {
				check(t, s.PowerOff(id))
			}
		},
		metropolis.CauseNoLeader: func(t *testing.T, s *sandbox.Sandbox, c *metropolis.Config) {
			check(t, s.SetAddress(s.Leader(), ""))
			c.Endpoints, c.Timeout = configFor(s, followers(s)...).Endpoints, 3*time.Second
		},
		metropolis.CauseSilent: func(t *testing.T, s *sandbox.Sandbox, c *metropolis.Config) {
			for _, id := range s.Controllers() {
				check(t, s.Silence(id))
			}
			c.Timeout = 200 * time.Millisecond
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			t.Parallel()
			s := startSandbox(t, sandbox.Options{})
			config := configFor(s, s.Controllers()...)
			config.Timeout = time.Hour
			spoil(t, s, &config)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := metropolis.Dial(ctx, config)
			wantCause(t, err, cause, config.Endpoints...)
			check(t, ctx.Err())
		})
	}
}

func TestResolverRefusesMisuse(t *testing.T) {
	t.Parallel()
	if _, err := metropolis.NewResolver(metropolis.Config{}); !errors.Is(err, metropolis.ErrNoCredentials) {
		t.Errorf("without credentials: %v", err)
	}
	config := metropolis.Config{Credentials: newPKI().credentials()}
	resolver := must(metropolis.NewResolver(config))
	defer resolver.Close()
	wantError(t, resolver.AddEndpoint("a b"), `"a b"`)
	wantError(t, callOn(t, resolver, "metropolis:///other", credentials.NewTLS(&tls.Config{})), metropolis.ErrWrongTarget.Error())
	wantError(t, callOn(t, resolver, "metropolis://host/control", credentials.NewTLS(&tls.Config{})), metropolis.ErrWrongTarget.Error())
	wantError(t, callOn(t, resolver, metropolis.Target, insecure.NewCredentials()), metropolis.ErrNoCredentials.Error())

	config.Proxy = "http://127.0.0.1:3128"
	_, err := metropolis.NewResolver(config)
	wantError(t, err, "only SOCKS5")
}

func callOn(t *testing.T, resolver *metropolis.Resolver, target string, security credentials.TransportCredentials) error {
	conn := must(grpc.NewClient(target, grpc.WithResolvers(resolver), grpc.WithTransportCredentials(security)))
	defer func() { check(t, conn.Close()) }()
	_, err := apipb.NewManagementClient(conn).GetClusterInfo(t.Context(), &apipb.GetClusterInfoRequest{})
	return err
}

func TestCloseLeaksNothingAndIsNamed(t *testing.T) {
	s := startSandbox(t, sandbox.Options{Workers: 2})
	check(t, s.Silence(s.Workers()[0]))
	before := goleak.IgnoreCurrent()
	resolver := must(metropolis.NewResolver(configFor(s, append(s.Workers(), s.Leader())...)))
	conn := must(resolver.Dial())
	info := func() error {
		_, err := apipb.NewManagementClient(conn).GetClusterInfo(t.Context(), &apipb.GetClusterInfoRequest{})
		return err
	}
	check(t, info())
	resolver.Close()
	resolver.Close()

	wantError(t, info(), metropolis.ErrClosed.Error())
	wantError(t, callOn(t, resolver, metropolis.Target, credentials.NewTLS(&tls.Config{})), metropolis.ErrClosed.Error())
	if _, err := resolver.Dial(); !errors.Is(err, metropolis.ErrClosed) || !errors.Is(resolver.AddEndpoint("127.0.0.1"), metropolis.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	check(t, conn.Close())
	check(t, s.Unsilence(s.Workers()[0])) // the sandbox has a goroutine of its own on the silent dial
	goleak.VerifyNone(t, before)
}
