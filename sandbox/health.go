package sandbox

import (
	"math"
	"time"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// lastBeat is when the present leader last heard a machine, or zero. Beats are computed, not sent.
func (s *Sandbox) lastBeat(m *machine, now time.Time) time.Time {
	switch {
	case m == nil:
		return time.Time{}
	case m.beatsSince.IsZero():
		return m.lastBeat
	}
	return now.Add(-(now.Sub(m.beatsSince) % s.timing.HeartbeatInterval))
}

func (s *Sandbox) stopBeats(m *machine) {
	m.lastBeat, m.beatsSince = s.lastBeat(m, s.now()), time.Time{}
}

// health also returns the age of the last beat.
func (s *Sandbox) health(r *record) (apipb.Node_Health, time.Duration) {
	now := s.now()
	beat, age := s.lastBeat(s.byID[r.ID], now), time.Duration(math.MaxInt64)
	if !beat.IsZero() {
		age = now.Sub(beat)
	}
	switch {
	case r.State != commonpb.NodeState_NODE_STATE_UP, s.term.leader == nil:
		return apipb.Node_HEALTH_UNKNOWN, age
	case beat.IsZero() && now.Sub(s.term.start) < s.timing.HeartbeatTimeout:
		return apipb.Node_HEALTH_UNKNOWN, age
	case age < s.timing.HeartbeatTimeout:
		return apipb.Node_HEALTH_HEALTHY, age
	}
	return apipb.Node_HEALTH_HEARTBEAT_TIMEOUT, age
}
