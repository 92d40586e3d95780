package sandbox

import (
	"context"
	"crypto/x509"
	"maps"
	"path"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// A Call is one gRPC call that reached a node.
type Call struct {
	Method  string        // without its service, such as "ApproveNode"
	Server  string        // the node that was called
	Node    string        // the node that the call is about, if any
	Request proto.Message // nil for streams
}

// A Write is a call to a method that changes things, whether or not it did. Calls
// that a follower, authentication or a hook turned away are not writes.
type Write struct {
	Call
	Code codes.Code // the outcome, even if the reply was lost
	Time time.Time
}

// Hooks see every call. They may block, and may use the sandbox's controls.
type Hooks struct {
	// Before runs first. An error is the answer, and the call has no effect.
	Before func(Call) error
	// After runs once the call has had its effect. Its result replaces the call's own error.
	After func(Call, error) error
}

// A rule says who may call a method, and where.
type rule struct {
	least     caller
	followers bool
	writes    bool
}

var rules = map[string]rule{
	"GetCurrentLeader": {followers: true}, "GetCACertificate": {followers: true}, "Escrow": {},

	"GetClusterInfo": {least: fellowNode}, "GetNodes": {least: fellowNode},
	"Watch": {least: fellowNode}, "GetConsensusStatus": {least: fellowNode},

	"GetRegisterTicket": {least: owner}, "Logs": {least: owner},

	"ApproveNode": ownerWrite, "UpdateNodeRoles": ownerWrite, "UpdateNodeLabels": ownerWrite, "DecommissionNode": ownerWrite,
	"DeleteNode": ownerWrite, "ConfigureCluster": ownerWrite, "UpdateNode": ownerWrite, "Reboot": ownerWrite,
}

var (
	ownerWrite  = rule{least: owner, writes: true}
	errNoLeader = status.Error(codes.Unavailable, "the cluster has no leader")
	errLinkLost = status.Error(codes.Unavailable, "the connection was lost")
)

func (s *Sandbox) registerServices(port allocs.Port, server grpc.ServiceRegistrar) {
	if port == nodePort {
		apipb.RegisterNodeManagementServer(server, nodeManagement{s: s})
		return
	}
	apipb.RegisterManagementServer(server, management{s: s})
	apipb.RegisterAAAServer(server, escrow{})
	curatorpb.RegisterCuratorServer(server, curator{s: s})
	curatorpb.RegisterCuratorLocalServer(server, curator{s: s})
}

// A visit is a call in progress, with what was true when it came in.
type visit struct {
	Call
	*link
	chain []*x509.Certificate
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

// handle takes every call, from the network or from within the process, through faults and admission to its method.
func (s *Sandbox) handle(ctx context.Context, fullMethod string, request proto.Message, method func(context.Context) error) error {
	client, _ := peer.FromContext(ctx)
	v := &visit{link: client.LocalAddr.(*link), Call: Call{Method: path.Base(fullMethod), Request: request}}
	if info, ok := client.AuthInfo.(credentials.TLSInfo); ok {
		v.chain = info.State.PeerCertificates
	}
	v.Server, v.Node = v.id, v.id
	if v.port == curatorPort {
		v.Node, _ = subject(request)
	}
	s.mu.Lock()
	s.calls[v.Method]++
	hooks, latency := s.hooks, s.faults.latency
	s.mu.Unlock()

	err := sleep(ctx, latency)
	if err == nil && hooks.Before != nil {
		err = hooks.Before(v.Call)
	}
	if err == nil {
		err = s.admit(v)
	}
	if err != nil {
		return err
	}
	err = s.perform(ctx, v, method)
	if hooks.After != nil {
		err = hooks.After(v.Call, err)
	}
	return err
}

func (s *Sandbox) admit(v *visit) error {
	rule := rules[v.Method]
	switch caller := v.caller(v.chain); {
	case locked(s, func() bool { return s.isStale(v.link) }):
		return errLinkLost
	case v.port == curatorPort && !rule.followers && v.term.leader != v.machine:
		return status.Error(codes.Unimplemented, "unknown service")
	case caller >= rule.least:
		return nil
	case caller == stranger:
		return status.Error(codes.Unauthenticated, "present exactly one certificate, signed by the cluster's CA")
	}
	return status.Errorf(codes.PermissionDenied, "nodes may not call %s", v.Method)
}

func (s *Sandbox) perform(ctx context.Context, v *visit, method func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, visitKey{}, v))
	defer cancel(nil)
	lifetime := s.ctx
	if v.port == curatorPort {
		lifetime = v.term.ctx
	}
	defer context.AfterFunc(lifetime, func() { cancel(errLinkLost) })()

	// A write is listed first, since its effect may cut the connection and so answer the client.
	write := &Write{Call: v.Call, Code: codes.Unavailable}
	if rules[v.Method].writes {
		s.mu.Lock()
		write.Time, s.writes = s.now(), append(s.writes, write)
		s.mu.Unlock()
	}
	err := method(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	write.Code = status.Code(err)
	if lost := s.faults.lostReplies[v.Method]; err == nil && lost != nil && lost.take() {
		return errLinkLost
	}
	return err
}

func (s *Sandbox) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = s.handle(ctx, info.FullMethod, request.(proto.Message), func(ctx context.Context) (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (s *Sandbox) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return s.handle(stream.Context(), info.FullMethod, nil, func(ctx context.Context) error {
		return handler(service, visitStream{stream, ctx})
	})
}

type visitStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (v visitStream) Context() context.Context { return v.ctx }

// SetHooks replaces the hooks.
func (s *Sandbox) SetHooks(hooks Hooks) { s.change(func() { s.hooks = hooks }) }

// Writes lists the writes since the start or [Sandbox.ResetCalls], in order. Controls are not among them.
func (s *Sandbox) Writes() []Write {
	return locked(s, func() (writes []Write) {
		for _, write := range s.writes {
			writes = append(writes, *write)
		}
		return writes
	})
}

// Calls counts the calls that reached a node, by method, such as "GetNodes".
func (s *Sandbox) Calls() map[string]int {
	return locked(s, func() map[string]int { return maps.Clone(s.calls) })
}

// ResetCalls forgets the writes and the counts.
func (s *Sandbox) ResetCalls() { s.change(func() { s.calls, s.writes = map[string]int{}, nil }) }
