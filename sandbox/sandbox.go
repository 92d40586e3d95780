// Package sandbox runs a simulated Metropolis cluster and a DNS server in one process.
//
// Clients speak real gRPC and mutual TLS to it, through one SOCKS5 port on 127.0.0.1. Node addresses
// are virtual, and the proxy never dials out. Machines, disks and etcd are models; docs/sandbox.md
// says how far they go. All methods are safe for concurrent use.
package sandbox

import (
	"context"
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/sandbox/dnsserver"
)

// A Sandbox is a running cluster.
type Sandbox struct {
	options Options
	timing  Timing
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
	closers []func() error // run in reverse
	close   func() error
	saving  sync.Mutex

	// These are set during Start, and not at all in process.
	dir     string
	proxy   string
	dns     *dnsserver.Server
	resumed bool

	// mu guards all below. Methods on the model expect it to be held; those that serve, wait or do I/O take it.
	mu        sync.Mutex
	changed   chan struct{}
	revision  uint64
	clock     clock
	instant   bool
	random    *rand.ChaCha8
	byID      map[string]*machine
	byAddress map[string]*machine
	links     map[*machine][]*link
	watchers  map[*watcher]struct{}
	kube      *apiServer

	term              *term
	electing, tending bool
	faults            faults
	hooks             Hooks
	calls             map[string]int
	writes            []*Write
	safety            Safety

	world
}

// Start starts a sandbox. ctx bounds the start only; the caller must Close the result.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	layout, err := options.layout()
	if err != nil {
		return nil, err
	}
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], options.Seed)
	if options.Seed == 0 {
		_, _ = cryptorand.Read(seed[:]) // It never fails.
	}
	s := &Sandbox{
		options:  options,
		timing:   options.Timing.withDefaults(),
		random:   rand.NewChaCha8(seed),
		links:    map[*machine][]*link{},
		watchers: map[*watcher]struct{}{},
		calls:    map[string]int{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	s.beginTerm(nil)
	if options.InProcess {
		err = s.try(func() error { return s.create(layout) })
	} else {
		err = s.serve(ctx, layout)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// serve brings up the folder, the cluster and its servers.
func (s *Sandbox) serve(ctx context.Context, layout []Machine) error {
	if err := s.claimFolder(); err != nil {
		return err
	}
	saved, err := s.load()
	if err != nil {
		return err
	}
	if s.resumed = saved != nil; s.resumed {
		s.change(func() { s.resume(saved.world) })
	} else {
		saved = &stateFile{}
		if err := s.try(func() error { return s.create(layout) }); err != nil {
			return err
		}
	}
	zone := dnsserver.Options{Zone: s.options.Zone}
	if s.options.Dir != "" {
		zone.Dir = s.path("dns")
	}
	if s.dns, err = dnsserver.Start(zone); err != nil {
		return fmt.Errorf("starting the DNS server: %w", err)
	}
	s.closers = append(s.closers, s.dns.Close)
	if s.options.Kubernetes {
		s.closers = append(s.closers, s.stopAPIServer)
		if err := s.startAPIServer(ctx); err != nil {
			return err
		}
	}
	if err := s.listen(saved.Proxy); err != nil {
		return err
	}
	s.keepSaved()
	return s.publish()
}

// Close stops the servers and saves the state. Calling it again does nothing.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) shutDown() error {
	s.cancel()
	s.change(func() {
		if s.clock.timer != nil {
			s.clock.timer.Stop()
		}
	})
	s.workers.Wait()
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Env returns the variables that point a program at this sandbox, as KEY=value.
func (s *Sandbox) Env() []string {
	if s.options.InProcess {
		return nil
	}
	return []string{
		"METROPOLIS_ENDPOINTS=" + strings.Join(s.Endpoints(), ","),
		"METROPOLIS_PROXY=" + s.Proxy(),
		"METROPOLIS_CONFIG_DIR=" + s.ConfigDir(),
		"SANDBOX_PENDING_NODES=" + strings.Join(s.PendingNodes(), ","),
		"SANDBOX_DNS_SERVER=" + s.dns.Addr(),
		"SANDBOX_DNS_ZONE=" + s.dns.Zone(),
		"SANDBOX_TSIG_NAME=" + s.dns.KeyName(),
		"SANDBOX_TSIG_SECRET=" + s.dns.KeySecret(),
	}
}

// Endpoints are the addresses of the consensus members, oldest first. Before there is
// a cluster, it is the address that the next machine will get.
func (s *Sandbox) Endpoints() []string {
	return locked(s, func() (addresses []string) {
		if s.Cluster == nil {
			return []string{address(len(s.Machines))}
		}
		for _, member := range s.members() {
			if m := s.byID[member.ID]; m != nil {
				addresses = append(addresses, m.Address)
			}
		}
		return addresses
	})
}

// Proxy is the host:port of the SOCKS5 proxy, the only way to the nodes' addresses.
func (s *Sandbox) Proxy() string { return s.proxy }

// ConfigDir is the folder with metroctl's three files. It stays empty in an [Options.Empty] sandbox.
func (s *Sandbox) ConfigDir() string { return s.path("metroctl") }

// DNS is the RFC 2136 server.
func (s *Sandbox) DNS() *dnsserver.Server { return s.dns }

// Resumed reports whether the cluster was found in [Options.Dir].
func (s *Sandbox) Resumed() bool { return s.resumed }

// PendingNodes are the ids of the machines that started out waiting, whatever became of them.
func (s *Sandbox) PendingNodes() []string {
	return locked(s, func() []string { return slices.Clone(s.Pending) })
}

func (s *Sandbox) randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = s.random.Read(b) // It never fails.
	return b
}

func (s *Sandbox) newKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(s.randomBytes(ed25519.SeedSize))
}
