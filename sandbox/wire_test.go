package sandbox_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

type recording struct {
	Header struct {
		Nodes map[string]struct{ ID, PubkeyHex string }
	}
	Cases []wireCase
}

type wireCase struct {
	Name, Method, Server, Caller, Setup, Code string
	Before, After                             json.RawMessage
	Request                                   struct{ Hex string }
	Responses                                 []struct{ Hex string }
}

type summary struct {
	State  string
	Roles  []string
	Labels map[string]string
}

// replay is the recorded cluster, rebuilt with keys of our own that sort as the recorded ones do.
type replay struct {
	*sandbox.Sandbox
	ids       map[string]string
	translate *strings.Replacer
}

func newReplay(t *testing.T, r recording) replay {
	member, worker := sandbox.Roles{ConsensusMember: true}, sandbox.Roles{KubernetesWorker: true}
	machines := map[string]sandbox.Machine{
		"leader":     {Roles: sandbox.Roles{ConsensusMember: true, KubernetesController: true}},
		"follower-1": {Roles: member},
		"follower-2": {Roles: member},
		"worker":     {Roles: worker, Labels: map[string]string{"zone": "a", "example.com/rack": "r1", "spare": ""}},
		"silent":     {Up: true, Labels: map[string]string{"zone": "b"}},
		"new":        {Labels: map[string]string{"zone": "a", "not valid": "x"}},
	}
	addresses := map[string]string{"leader": "1", "follower-1": "2", "follower-2": "3", "worker": "11", "silent": "12"}
	names := slices.SortedFunc(maps.Keys(machines), func(a, b string) int { return strings.Compare(r.Header.Nodes[a].ID, r.Header.Nodes[b].ID) })
	var keys []ed25519.PrivateKey
	for range names {
		key, _ := sandbox.NewKey()
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b ed25519.PrivateKey) int { return bytes.Compare(a[32:], b[32:]) })

	options := sandbox.Options{Timing: sandbox.Timing{Commit: 24 * time.Hour}}
	ids, pairs := map[string]string{}, []string{}
	for i, name := range names {
		machine, recorded, public := machines[name], r.Header.Nodes[name], keys[i][32:]
		machine.Key, machine.Version = keys[i], "0.1.0-dev42.g8b9bf216"
		options.Machines, ids[name] = append(options.Machines, machine), "metropolis-"+hex.EncodeToString(public[:16])
		pairs = append(pairs, recorded.ID, ids[name], string(must(hex.DecodeString(recorded.PubkeyHex))), string(public))
	}
	s := start(t, options)
	for name, last := range addresses {
		check(t, s.SetAddress(ids[name], "127.0.77."+last))
	}
	check(t, s.SetHeartbeats(ids["silent"], false))
	check(t, s.MoveLeader(ids["leader"]))
	s.Advance(11 * time.Second)
	return replay{s, ids, strings.NewReplacer(pairs...)}
}

// decode reads a recorded message, with our keys and ids in place of the recorded ones.
func (r replay) decode(t *testing.T, message protoreflect.MessageDescriptor, text string) proto.Message {
	decoded := must(protoregistry.GlobalTypes.FindMessageByName(message.FullName())).New().Interface()
	check(t, proto.Unmarshal([]byte(r.translate.Replace(string(must(hex.DecodeString(text))))), decoded))
	return decoded
}

// arrange brings about a case's `before`, and what only its `setup` tells.
func (r replay) arrange(t *testing.T, c wireCase, subject string) {
	var before summary
	if string(c.Before) == `"absent"` {
		check(t, deleteNode(t, r.Sandbox, subject))
	} else if c.Before != nil {
		check(t, json.Unmarshal(c.Before, &before))
		if before.State == stateStandby.String() {
			check(t, approve(t, r.Sandbox, subject))
		}
		has := func(role string) bool { return slices.Contains(before.Roles, role) }
		check(t, r.SetRoles(subject, sandbox.Roles{
			ConsensusMember: has("consensus_member"), KubernetesController: has("kubernetes_controller"), KubernetesWorker: has("kubernetes_worker"),
		}))
		for key := range node(r.Sandbox, subject).Labels {
			check(t, r.DeleteLabel(subject, key))
		}
		for key, value := range before.Labels {
			check(t, r.SetLabel(subject, key, value))
		}
	}
	switch c.Name {
	case "roles-second-learner":
		check(t, r.Silence(r.ids["silent"]))
		check(t, setConsensus(t, r.Sandbox, r.ids["silent"], true))
	case "configure-stale-base":
		must(manage(r.Sandbox).ConfigureCluster(t.Context(), synchronize("^zone$")))
	case "roles-drop-consensus-would-lose-quorum":
		check(t, r.PowerOff(r.ids["follower-2"]))
		r.Advance(3 * time.Second)
	}
}

// wantSummary compares a node, as GetNodes shows it, with a `before` or an `after`.
func (r replay) wantSummary(t *testing.T, subject string, recorded json.RawMessage) {
	if recorded == nil {
		return
	}
	var got, want *summary
	if string(recorded) != `"absent"` {
		check(t, json.Unmarshal(recorded, &want))
	}
	for _, n := range must(getNodes(t.Context(), r.LeaderConn(), `node.id == "`+subject+`"`)) {
		got = &summary{n.State.String(), []string{}, map[string]string{}}
		n.Roles.ProtoReflect().Range(func(role protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
			got.Roles = append(got.Roles, string(role.Name()))
			return true
		})
		slices.Sort(got.Roles)
		for _, pair := range n.Labels.Pairs {
			got.Labels[pair.Key] = pair.Value
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the node differs (-recorded +sandbox):\n%s", diff)
	}
}

// generalise blanks what differs between any two clusters, keeping its presence and size.
func generalise(message proto.Message, ca []byte) proto.Message {
	switch m := message.(type) {
	case *apipb.Node:
		if m.Status != nil && m.Status.Timestamp != nil {
			m.Status.Timestamp = &timestamppb.Timestamp{}
			clear(m.Status.BootId)
		}
		if m.TimeSinceHeartbeat != nil && m.TimeSinceHeartbeat.AsDuration() != math.MaxInt64 {
			m.TimeSinceHeartbeat = &durationpb.Duration{}
		}
	case *apipb.GetClusterInfoResponse:
		if ca != nil {
			m.CaCertificate = ca
		}
	case *curatorpb.GetCACertificateResponse:
		if ca != nil {
			m.IdentityCaCertificate = ca
		}
	}
	return message
}

func TestRecordedExchanges(t *testing.T) {
	var recorded recording
	check(t, json.Unmarshal(must(os.ReadFile("../testdata/metropolis-wire.json")), &recorded))
	if len(recorded.Cases) == 0 {
		t.Fatal("the recording has no cases")
	}
	for _, c := range recorded.Cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			r := newReplay(t, recorded)
			name := protoreflect.FullName(strings.ReplaceAll(c.Method[1:], "/", "."))
			method := must(protoregistry.GlobalFiles.FindDescriptorByName(name)).(protoreflect.MethodDescriptor)
			request, subject := r.decode(t, method.Input(), c.Request.Hex), ""
			if named, ok := request.(interface{ GetId() string }); ok {
				subject = named.GetId()
			} else if keyed, ok := request.(interface{ GetPubkey() []byte }); ok {
				subject = "metropolis-" + hex.EncodeToString(keyed.GetPubkey()[:16])
			}
			r.arrange(t, c, subject)
			r.wantSummary(t, subject, c.Before)

			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			certificate := map[string]tls.Certificate{"owner": r.OwnerCertificate()}[c.Caller]
			conn := dial(t, r.Sandbox, r.ids[c.Server], allocs.PortCuratorService, certificate)
			stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, c.Method))
			check(t, stream.SendMsg(request))
			check(t, stream.CloseSend())
			var got, want []proto.Message
			var err error
			for err == nil {
				if c.Code == "open" && len(got) == len(c.Responses) {
					time.AfterFunc(400*time.Millisecond, hangUp)
				}
				response := r.decode(t, method.Output(), "")
				if err = stream.RecvMsg(response); err == nil {
					got = append(got, generalise(response, nil))
				}
			}
			code := status.Code(err).String()
			if errors.Is(err, io.EOF) {
				code = "OK"
			} else if ctx.Err() != nil {
				code = "open"
			}
			if code != c.Code {
				t.Errorf("got %s (%v), recorded %s", code, err, c.Code)
			}
			for _, response := range c.Responses {
				want = append(want, generalise(r.decode(t, method.Output(), response.Hex), r.CA().Raw))
			}
			if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
				t.Errorf("the responses differ (-recorded +sandbox):\n%s", diff)
			}
			r.wantSummary(t, subject, c.After)
		})
	}
}
