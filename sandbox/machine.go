package sandbox

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// A stage is how far a machine has come since it was switched on.
type stage string

const (
	off         stage = "off"
	booting     stage = "booting"
	registering stage = "registering"
	waiting     stage = "waiting" // for approval
	lockedOut   stage = "locked"  // out of its disk, until a leader gives it the key
	running     stage = "running"
)

// A machine is a computer, whatever the cluster believes about it.
type machine struct {
	Address  string
	Reported string // the address that it claims to have
	Key      ed25519.PrivateKey
	Stage    stage
	BootID   string
	Restarts int   `json:",omitempty"`
	Services Roles // the roles that it has acted on
	NoTPM    bool  `json:",omitempty"`

	Labels     map[string]string `json:",omitempty"` // to register with
	Invitation *invitation       `json:",omitempty"` // nil stands for a valid one
	Joined     bool              `json:",omitempty"` // its key is on its disk
	DiskDead   bool              `json:",omitempty"`

	Slots       [2]slot
	Slot        int       `json:",omitempty"` // the running one
	DefaultSlot int       `json:",omitempty"`
	Staged      bool      `json:",omitempty"` // the other slot gets the next boot
	Updates     Behaviour `json:",omitempty"` // overrides that of any image
	GoingDownTo stage     `json:",omitempty"` // set between accepting a restart and going down

	id          string
	certificate *tls.Certificate
	life        int // grows whenever it goes down, which voids its timers and connections
	stepping    bool
	installing  bool
	silenced    bool
	muted       bool // sends no heartbeats
	takenDown   bool // by an API call, and not yet back
	failedAt    time.Time
	etcdSince   time.Time
	beatsSince  time.Time // zero unless the leader is hearing it
	lastBeat    time.Time // in this term, before the beats stopped
	log         []logLine
}

// An invitation is what boot parameters say about the cluster to register with.
type invitation struct {
	CA, Ticket []byte
	Directory  []string
}

// address is that of the nth machine. It is in 127.0.0.0/8, apart from the addresses in everyday use.
func address(n int) string { return fmt.Sprintf("127.77.%d.%d", n/250, n%250+1) }

func (m *machine) online() bool { return m != nil && m.Stage == running && !m.silenced }

func (m *machine) kubernetesIsBroken() bool { return m.Slots[m.Slot].Behaviour == BreaksKubernetes }

// setKey gives a machine a new identity. The entry of its old one stays behind.
func (s *Sandbox) setKey(m *machine, key ed25519.PrivateKey) {
	delete(s.byID, m.id)
	m.Key, m.id, m.certificate, m.lastBeat = key, nodeID(publicKey(key)), nil, time.Time{}
	s.byID[m.id] = m
}

// afterInLife is after, unless the machine goes down first.
func (s *Sandbox) afterInLife(m *machine, d time.Duration, f func()) {
	life := m.life
	s.after(d, func() {
		if m.life == life {
			f()
		}
	})
}

// drive lets a machine do, one delayed step at a time, whatever it can do with a leader.
func (s *Sandbox) drive(m *machine) {
	if m.stepping {
		return
	}
	delay, step := s.nextStep(m)
	if step == nil {
		return
	}
	m.stepping = true
	s.afterInLife(m, delay, func() {
		if _, step := s.nextStep(m); step != nil {
			step(m)
		}
		m.stepping = false
		s.drive(m)
	})
}

// hurry does at once all that drive would do in time.
func (s *Sandbox) hurry(m *machine) {
	for _, step := s.nextStep(m); step != nil; _, step = s.nextStep(m) {
		step(m)
	}
}

func (s *Sandbox) driveAll() {
	for _, m := range s.Machines {
		s.drive(m)
	}
}

func (s *Sandbox) nextStep(m *machine) (time.Duration, func(*machine)) {
	if s.term.leader == nil || m.silenced {
		return 0, nil
	}
	r := s.record(m.id)
	switch {
	case m.Stage == registering && s.mayRegister(m):
		return 0, s.register
	case r == nil:
		return 0, nil
	case m.Stage == waiting && r.State == commonpb.NodeState_NODE_STATE_STANDBY:
		return s.timing.Commit, s.commit
	case m.Stage == lockedOut:
		return 0, s.unlock
	case m.Stage == running && (m.Services != r.Roles || m.hasNews(r) || m.beatsSince.IsZero() && !m.muted):
		return s.timing.Report, s.checkIn
	}
	return 0, nil
}

func (s *Sandbox) mayRegister(m *machine) bool {
	c, invited := s.Cluster, m.Invitation
	if m.NoTPM && c.TPMMode == commonpb.ClusterConfiguration_TPM_MODE_REQUIRED {
		return false
	}
	return invited == nil || bytes.Equal(invited.CA, c.CA) && bytes.Equal(invited.Ticket, c.Ticket) &&
		slices.ContainsFunc(invited.Directory, func(address string) bool { return s.runsCurator(s.byAddress[address]) })
}

func (s *Sandbox) register(m *machine) {
	tpm := commonpb.NodeTPMUsage_NODE_TPM_USAGE_PRESENT_AND_USED
	if m.NoTPM {
		tpm = commonpb.NodeTPMUsage_NODE_TPM_USAGE_NOT_PRESENT
	} else if s.Cluster.TPMMode == commonpb.ClusterConfiguration_TPM_MODE_DISABLED {
		tpm = commonpb.NodeTPMUsage_NODE_TPM_USAGE_PRESENT_BUT_UNUSED
	}
	m.Stage = waiting
	s.logf(m, "root.enrolment", "Registering with the ticket %x", s.Cluster.Ticket)
	s.addRecord(&record{ID: m.id, Key: publicKey(m.Key), State: commonpb.NodeState_NODE_STATE_NEW, TPM: tpm, Labels: m.Labels})
}

func (s *Sandbox) commit(m *machine) {
	m.Joined, m.Stage = true, running
	s.record(m.id).State = commonpb.NodeState_NODE_STATE_UP
	s.logf(m, "root.enrolment", "Joined the cluster as %s", m.id)
	s.touch(m.id)
}

func (s *Sandbox) unlock(m *machine) {
	m.Stage, m.etcdSince = running, s.now()
	s.logf(m, "root.storage", "Mounted the data partition")
	s.reachabilityChanged(m)
}

// checkIn acts on the node's roles, reports its status and starts its heartbeats.
func (s *Sandbox) checkIn(m *machine) {
	r := s.record(m.id)
	m.DefaultSlot, m.takenDown = m.Slot, m.takenDown && m.GoingDownTo != ""
	if m.beatsSince.IsZero() && !m.muted {
		m.beatsSince = s.now()
	}
	if before := m.Services; before != r.Roles {
		m.Services = r.Roles
		if !before.ConsensusMember && !s.instant {
			m.etcdSince = s.now()
		}
		s.logf(m, "root.role", "Running %+v", m.Services)
		s.reachabilityChanged(m)
	}
	s.sendStatus(m, r)
}

func (m *machine) status(at time.Time) report {
	return report{m.Reported, m.Services.ConsensusMember, m.Slots[m.Slot].Version, m.BootID, at}
}

func (m *machine) hasNews(r *record) bool {
	return r.Status == nil || *r.Status != m.status(r.Status.Time)
}

func (s *Sandbox) sendStatus(m *machine, r *record) {
	if m.hasNews(r) {
		r.Status = new(m.status(s.now()))
		s.touch(r.ID)
	}
}

// reachabilityChanged draws the consequences of a machine, or its services, coming or going.
func (s *Sandbox) reachabilityChanged(m *machine) {
	if !m.online() {
		s.stopBeats(m)
	}
	s.dropStaleLinks(m)
	s.drive(m)
	if s.member(m.id) != nil {
		s.reconsiderConsensus()
		s.driveAll() // Someone's directory may name only this member.
	}
}

// goDown stops a machine with no goodbye. It stays off, or boots again.
func (s *Sandbox) goDown(m *machine, to stage) {
	if m.online() {
		m.failedAt = s.now()
	}
	m.life++
	m.Stage, m.GoingDownTo, m.stepping, m.installing, m.log = to, "", false, false, nil
	if to == booting {
		s.afterInLife(m, s.timing.Reboot, func() { s.boot(m) })
	}
	s.reachabilityChanged(m)
}

// boot starts the kernel of a machine that has been down.
func (s *Sandbox) boot(m *machine) {
	m.Restarts++
	if m.Staged {
		m.Staged, m.Slot = false, 1-m.Slot
	} else {
		m.Slot = m.DefaultSlot
	}
	if m.Slots[m.Slot].Behaviour == FallsBack {
		s.goDown(m, booting)
		return
	}
	if !m.Joined {
		s.setKey(m, s.newKey())
	}
	s.startKernel(m)
}

func (s *Sandbox) startKernel(m *machine) {
	m.BootID = hex.EncodeToString(s.randomBytes(16))
	s.logf(m, "root", "Starting Metropolis %s", m.Slots[m.Slot].Version)
	switch {
	case !m.Joined:
		m.Stage = registering
	case s.Cluster.Storage == commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_INSECURE:
		s.unlock(m)
	default:
		m.Stage = lockedOut
	}
	s.reachabilityChanged(m)
}
