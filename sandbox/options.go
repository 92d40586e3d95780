package sandbox

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// The most that one sandbox holds.
const (
	MaxMachines    = 50_000
	MaxControllers = 250
)

// DefaultVersion is the OS version of a machine that was given none.
const DefaultVersion = "0.1.0-g8b9bf216"

// Options describe a sandbox. The zero value gives three controllers in a temporary folder.
type Options struct {
	// Dir keeps the state between starts. If it already holds a cluster, that cluster is
	// resumed and the options that describe a new one are not used. Empty means a temporary folder.
	Dir string

	// Controllers are consensus members and Kubernetes controllers; the first one leads.
	// Zero means three, unless Machines has a consensus member.
	Controllers int
	// Workers are UP with the worker role.
	Workers int
	// Pending machines wait for approval.
	Pending int
	// Machines come after the counted ones.
	Machines []Machine
	// Empty starts with no machine and no cluster. See [Sandbox.Boot].
	Empty bool
	// Storage is the cluster's storage policy. By default disks are encrypted and need a leader to unlock.
	Storage commonpb.ClusterConfiguration_StorageSecurityPolicy

	// Kubernetes puts a real kube-apiserver behind port 6444, in place of the responder.
	Kubernetes bool
	// ControllerManager also runs kube-controller-manager, without which namespaces are never deleted.
	ControllerManager bool
	// BinDir is searched for the Kubernetes programs and etcd before PATH.
	BinDir string
	// Zone is the DNS server's zone. Empty means that server's default.
	Zone string

	Timing Timing
	// Seed, if not zero, makes keys and so node ids repeatable.
	Seed uint64
	// InProcess starts no listener, DNS server or goroutine and writes no file. The cluster is then
	// reached through [Sandbox.LeaderConn] and its kin, also inside a testing/synctest bubble.
	InProcess bool
}

// A Machine describes one computer. The zero value registers and waits for approval.
type Machine struct {
	// Key decides the node id. Nil means a new one. See [NewKey].
	Key ed25519.PrivateKey
	// Labels are those it registers with. As in Metropolis, invalid ones are dropped.
	Labels map[string]string
	// Up makes it part of the cluster from the start. Any role implies it.
	Up    bool
	Roles Roles
	// Version is its OS version, by default [DefaultVersion].
	Version string
	NoTPM   bool
}

// Roles are the roles of a node.
type Roles struct {
	ConsensusMember      bool `json:",omitempty"`
	KubernetesController bool `json:",omitempty"`
	KubernetesWorker     bool `json:",omitempty"`
}

// Timing says how long things take. A zero field has the default given here, a negative one takes no time.
type Timing struct {
	Commit    time.Duration // from STANDBY to UP: 30 ms
	Report    time.Duration // until a node acts on its roles, reports status and beats for a new leader: 30 ms
	Election  time.Duration // without a leader after losing one: 100 ms
	Promotion time.Duration // until a running learner votes, and between the leader's repairs: 100 ms
	Settle    time.Duration // for which all members must have been connected before one is added: 100 ms
	Staging   time.Duration // to install an image: 50 ms
	Shutdown  time.Duration // between accepting a restart and going down: 50 ms
	Reboot    time.Duration // from going down to the next boot: 200 ms

	// HeartbeatTimeout is how long a node stays healthy after a beat: 10 s.
	HeartbeatTimeout time.Duration
	// HeartbeatInterval is half the timeout. Above the timeout, health flickers as it can in Metropolis.
	HeartbeatInterval time.Duration
}

// RealTiming is about as slow as real machines are. It suits a virtual clock.
func RealTiming() Timing {
	return Timing{
		Commit: time.Second, Report: time.Second, Election: 10 * time.Second,
		Promotion: 5 * time.Second, Settle: 5 * time.Second,
		Staging: 20 * time.Second, Shutdown: 2 * time.Second, Reboot: time.Minute,
		HeartbeatTimeout: 10 * time.Second, HeartbeatInterval: 10 * time.Second,
	}
}

func (t Timing) withDefaults() Timing {
	const ms = time.Millisecond
	for field, standard := range map[*time.Duration]time.Duration{
		&t.Commit: 30 * ms, &t.Report: 30 * ms, &t.Election: 100 * ms, &t.Promotion: 100 * ms, &t.Settle: 100 * ms,
		&t.Staging: 50 * ms, &t.Shutdown: 50 * ms, &t.Reboot: 200 * ms, &t.HeartbeatTimeout: 10 * time.Second,
	} {
		*field = max(0, cmp.Or(*field, standard))
	}
	t.HeartbeatInterval = max(1, cmp.Or(t.HeartbeatInterval, t.HeartbeatTimeout/2))
	return t
}

// layout checks the options and lists the machines of a new cluster.
func (o Options) layout() ([]Machine, error) {
	switch {
	case min(o.Controllers, o.Workers, o.Pending) < 0:
		return nil, errors.New("the numbers of controllers, workers and pending machines cannot be negative")
	case o.Controllers > MaxControllers:
		return nil, fmt.Errorf("a sandbox starts with at most %d controllers", MaxControllers)
	case max(o.Workers, o.Pending) > MaxMachines:
		return nil, errTooManyMachines
	case o.InProcess && (o.Dir != "" || o.Kubernetes):
		return nil, errors.New("an in-process sandbox has neither a folder nor Kubernetes")
	case o.Empty && (o.Controllers+o.Workers+o.Pending+len(o.Machines) > 0 || o.Storage != 0):
		return nil, errors.New("an empty sandbox takes its machines and storage policy from boot parameters")
	case o.Empty:
		return nil, nil
	}
	if o.Controllers == 0 && !slices.ContainsFunc(o.Machines, func(m Machine) bool { return m.Roles.ConsensusMember }) {
		o.Controllers = 3
	}
	return slices.Concat(
		slices.Repeat([]Machine{{Roles: Roles{ConsensusMember: true, KubernetesController: true}}}, o.Controllers),
		slices.Repeat([]Machine{{Roles: Roles{KubernetesWorker: true}}}, o.Workers),
		make([]Machine, o.Pending),
		o.Machines,
	), nil
}

var (
	errTooManyMachines = fmt.Errorf("a sandbox holds at most %d machines", MaxMachines)
	errLoneController  = errors.New("a Kubernetes controller must be a consensus member")
	errNoCluster       = errors.New("the sandbox has no cluster yet: boot a machine with bootstrap parameters first")
)

func (m Machine) isUp() bool { return m.Up || m.Roles != Roles{} }

func (m Machine) check() error {
	if m.Key != nil && len(m.Key) != ed25519.PrivateKeySize {
		return fmt.Errorf("a machine's key has %d bytes, not %d", len(m.Key), ed25519.PrivateKeySize)
	}
	if m.Roles.KubernetesController && !m.Roles.ConsensusMember {
		return errLoneController
	}
	if m.Version == "" {
		return nil
	}
	_, err := parseVersion(m.Version)
	return err
}
