package sandbox_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/logpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

const (
	stageOnly = apipb.ActivationMode_ACTIVATION_MODE_NONE
	activate  = apipb.ActivationMode_ACTIVATION_MODE_KEXEC
)

func update(t *testing.T, s *sandbox.Sandbox, id, digest string, mode apipb.ActivationMode) error {
	return errorOf(apipb.NewNodeManagementClient(s.NodeConn(id)).UpdateNode(t.Context(), &apipb.UpdateNodeRequest{
		ActivationMode: mode, OsImage: &apipb.OSImageRef{Scheme: "https", Host: "registry.invalid", Repository: "node", Digest: digest},
	}))
}

func TestImageBehaviours(t *testing.T) {
	for _, c := range []struct {
		behaviour       sandbox.Behaviour
		code            codes.Code
		version, staged string
		restarted       bool
	}{
		{sandbox.Good, codes.OK, "2.0.0", "", true},
		{sandbox.FailsToInstall, codes.Unavailable, sandbox.DefaultVersion, "", false},
		{sandbox.FallsBack, codes.OK, sandbox.DefaultVersion, "", true},
		{sandbox.NeverRestarts, codes.OK, sandbox.DefaultVersion, "2.0.0", false},
	} {
		simulate(t, sandbox.Options{Workers: 2}, func(t *testing.T, s *sandbox.Sandbox) {
			// One machine gets the behaviour from its image, the other has it whatever the image.
			check(t, s.SetUpdateBehaviour(s.Workers()[1], c.behaviour))
			for i, behaviour := range []sandbox.Behaviour{c.behaviour, sandbox.Good} {
				before := node(s, s.Workers()[i])
				image := must(s.AddImage(sandbox.Image{Version: "2.0.0", Behaviour: behaviour}))
				wantCode(t, string(c.behaviour), update(t, s, before.ID, image.Digest, activate), c.code)
				pass(3 * time.Second)
				want(t, "health early in a restart", node(s, before.ID).Health, apipb.Node_HEALTH_HEALTHY)
				pass(time.Hour)
				after := node(s, before.ID)
				want(t, string(c.behaviour), []any{after.Version, after.StagedVersion, after.BootID != before.BootID, after.Health},
					[]any{c.version, c.staged, c.restarted, apipb.Node_HEALTH_HEALTHY})
			}
		})
	}
}

func TestSlots(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 1}, func(t *testing.T, s *sandbox.Sandbox) {
		id, digest := s.Workers()[0], must(s.AddImage(sandbox.Image{Version: "2.0.0-dev3.g0123abcd.dirty"})).Digest
		runs := func(what string, err error, major int64) {
			t.Helper()
			check(t, err)
			pass(time.Hour)
			want(t, what, must(getNodes(t.Context(), s.LeaderConn(), "has(node.roles.kubernetes_worker)"))[0].Status.Version.Release.Major, major)
		}
		const kexec, rollback = apipb.RebootRequest_TYPE_KEXEC, apipb.RebootRequest_NEXT_BOOT_START_ROLLBACK
		wantCode(t, "no mode", update(t, s, id, digest, 0), codes.InvalidArgument)
		wantCode(t, "an unknown image", update(t, s, id, "sha256:"+strings.Repeat("0", 64), activate), codes.Unavailable)
		wantCode(t, "no type", reboot(t, s, id, 0, 0), codes.Unimplemented)
		wantCode(t, "kexec into the firmware", reboot(t, s, id, kexec, apipb.RebootRequest_NEXT_BOOT_START_FIRMWARE_UI), codes.InvalidArgument)
		wantCode(t, "an empty slot", reboot(t, s, id, kexec, rollback), codes.Unavailable)

		staged := make(chan error)
		go func() { staged <- update(t, s, id, digest, stageOnly) }()
		pass(time.Second)
		wantCode(t, "a second update", update(t, s, id, digest, stageOnly), codes.Aborted)
		runs("staged", <-staged, 0)
		runs("after a power cut", s.Reboot(id), 2)
		runs("after another restart", restart(t, s, id), 2)
		runs("rolled back", reboot(t, s, id, kexec, rollback), 0)

		check(t, update(t, s, id, digest, activate))
		s.RemoveLeader()
		pass(time.Hour)
		check(t, s.Reboot(id))
		s.RestoreLeader()
		runs("after a trial boot that never rejoined", nil, 0)

		runs("powered off", reboot(t, s, id, apipb.RebootRequest_TYPE_POWER_OFF, 0), 0)
		wantCode(t, "after that", restart(t, s, id), codes.Unavailable)
		check(t, deleteNode(t, s, id))
		check(t, s.Reboot(id))
		pass(time.Hour)
		wantCode(t, "locked out of its disk", restart(t, s, id), codes.Unavailable)
	})
}

func TestLogs(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 1}, func(t *testing.T, s *sandbox.Sandbox) {
		id := s.Workers()[0]
		client := apipb.NewNodeManagementClient(s.NodeConn(id))
		children := []*commonpb.LogFilter{{Filter: &commonpb.LogFilter_WithChildren_{WithChildren: &commonpb.LogFilter_WithChildren{}}}}
		const all, count = apipb.LogsRequest_BACKLOG_MODE_ALL, apipb.LogsRequest_BACKLOG_MODE_COUNT

		everything := must(collect(client.Logs(t.Context(), &apipb.LogsRequest{Filters: children, BacklogMode: all})))
		ticket := must(manage(s).GetRegisterTicket(t.Context(), &apipb.GetRegisterTicketRequest{})).Ticket
		want(t, "the ticket is in the log", strings.Contains(fmt.Sprint(everything), hex.EncodeToString(ticket)), true)
		for _, bad := range []*apipb.LogsRequest{{}, {BacklogMode: count}, {BacklogMode: all, Dn: "root..a"}} {
			wantCode(t, bad.String(), errorOf(collect(client.Logs(t.Context(), bad))), codes.InvalidArgument)
		}

		for i := range 2500 {
			check(t, s.Log(id, "root.test.child", 0, fmt.Sprint(i)))
		}
		stream := must(client.Logs(t.Context(), &apipb.LogsRequest{
			Dn: "root.test", Filters: children, BacklogMode: count, BacklogCount: 2001, StreamMode: apipb.LogsRequest_STREAM_MODE_UNBUFFERED}))
		want(t, "the first message", len(must(stream.Recv()).BacklogEntries), 2000)
		want(t, "the last of the backlog", must(stream.Recv()).BacklogEntries[0].GetRaw().Data, "2499")
		check(t, s.Log(id, "root.testing", 0, "another's"))
		check(t, s.Log(id, "root.test", logpb.LeveledLogSeverity_LEVELED_LOG_SEVERITY_ERROR, "live"))
		want(t, "the stream", must(stream.Recv()).StreamEntries[0].GetLeveled().Lines, []string{"live"})
		check(t, s.Reboot(id))
		wantCode(t, "after a restart", errorOf(stream.Recv()), codes.Unavailable)
	})
}
