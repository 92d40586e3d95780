package cli_test

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/sandbox"
)

func startSandbox(t *testing.T) *sandbox.Sandbox {
	t.Helper()
	s, err := sandbox.Start(t.Context(), sandbox.Options{
		Workers: 1, Pending: 2,
		Machines: []sandbox.Machine{{Up: true, Labels: map[string]string{"rack": "7", "disk": "ssd"}}},
		Timing:   sandbox.Timing{HeartbeatTimeout: time.Hour},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestStatusTable(t *testing.T) {
	s := startSandbox(t)
	leader, _ := s.Node(s.Leader())
	table := metrostate(t, s.Env(), "status").success(t)
	for _, want := range []string{
		`\AID +STATE +HEALTH +CLUSTER STATE +HEARTBEAT +ROLES +ADDRESS +VERSION +LABELS\n`,
		leader.ID + ` +up \(leader\) +healthy +home +[0-9.ms]+ +ConsensusMember,KubernetesController +` + leader.Address + ` +` + leader.Version + ` `,
		s.Workers()[0] + ` +up +healthy +home +\S+ +KubernetesWorker `,
		` disk=ssd,rack=7\n`,
		`(\S+ +new \(waiting\) +unknown +foreign +never +- +- +- +-\n){2}\nNodes: 5 up, 2 waiting for approval.\n\z`,
	} {
		if !regexp.MustCompile(want).MatchString(table) {
			t.Errorf("nothing matches %s in:\n%s", want, table)
		}
	}
	if writes := s.Writes(); len(writes) > 0 {
		t.Errorf("status wrote %v", writes)
	}
}

func TestStatusSelection(t *testing.T) {
	s := startSandbox(t)
	pending := slices.Sorted(slices.Values(s.PendingNodes()))
	for _, c := range []struct{ flags, want []string }{
		{[]string{"--state", "NEW"}, pending},
		{[]string{"--state", "disowned"}, nil},
		{[]string{"--state", "standby, new"}, pending},
		{[]string{"--filter", "has(node.roles.kubernetes_worker)"}, s.Workers()},
		{[]string{"--filter", "has(node.roles.consensus_member)", "--state", "up"}, slices.Sorted(slices.Values(s.Controllers()))},
		{[]string{"--filter", "has(node.roles.consensus_member)", "--state", "new"}, nil},
	} {
		// The flags must win over variables that lead nowhere.
		stale := []string{"METROPOLIS_ENDPOINTS=127.0.0.1", "METROPOLIS_CONFIG_DIR=" + t.TempDir()}
		args := []string{"status", "--json", "--endpoints", strings.Join(s.Endpoints(), ","), "--proxy", s.Proxy(), "--config-dir", s.ConfigDir()}
		var rows []struct {
			ID, Key string
			Leader  bool
		}
		if err := json.Unmarshal([]byte(metrostate(t, stale, append(args, c.flags...)...).success(t)), &rows); err != nil || rows == nil {
			t.Fatalf("%v printed no list: %v", c.flags, err)
		}
		var ids []string
		for _, row := range rows {
			ids = append(ids, row.ID)
			if node, _ := s.Node(row.ID); row.Key != hex.EncodeToString(node.PublicKey) || row.Leader != (row.ID == s.Leader()) {
				t.Errorf("wrong key or leader mark: %+v", row)
			}
		}
		if !slices.Equal(ids, c.want) {
			t.Errorf("%v listed %v, want %v", c.flags, ids, c.want)
		}
	}
	if got := metrostate(t, s.Env(), "status", "--filter", "node.state =="); got.status != 1 || !strings.Contains(got.stderr, "node.state ==") {
		t.Errorf("a broken filter gave %+v", got)
	}
}
