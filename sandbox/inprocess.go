package sandbox

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

// streamWindow is how many messages a server can be ahead of its reader.
const streamWindow = 256

// LeaderConn reaches, as the owner and without TLS or sockets, whichever node leads at the time of each call.
// Without a leader, calls are Unavailable. Faults, hooks and counts apply as they do over the network.
func (s *Sandbox) LeaderConn() grpc.ClientConnInterface {
	return s.localConn(curatorPort, func() *machine { return s.term.leader })
}

// MemberConn is like [Sandbox.LeaderConn], but stays with one consensus member's curator.
func (s *Sandbox) MemberConn(id string) grpc.ClientConnInterface {
	return s.localConn(curatorPort, func() *machine { return s.byID[id] })
}

// NodeConn is like [Sandbox.LeaderConn], for one node's NodeManagement.
// A call to a silent node is Unavailable after 20 s.
func (s *Sandbox) NodeConn(id string) grpc.ClientConnInterface {
	return s.localConn(nodePort, func() *machine { return s.byID[id] })
}

type localConn struct {
	s       *Sandbox
	port    allocs.Port
	target  func() *machine
	methods map[string]func(grpc.ServerStream) error
}

func (s *Sandbox) localConn(port allocs.Port, target func() *machine) *localConn {
	c := &localConn{s, port, target, map[string]func(grpc.ServerStream) error{}}
	s.registerServices(port, c)
	return c
}

// RegisterService treats a unary method as a stream of one message each way.
func (c *localConn) RegisterService(service *grpc.ServiceDesc, implementation any) {
	prefix := "/" + service.ServiceName + "/"
	for _, method := range service.Methods {
		c.methods[prefix+method.MethodName] = func(stream grpc.ServerStream) error {
			response, err := method.Handler(implementation, stream.Context(), stream.RecvMsg, c.s.interceptUnary)
			if err != nil {
				return err
			}
			return stream.SendMsg(response)
		}
	}
	for _, method := range service.Streams {
		info := &grpc.StreamServerInfo{FullMethod: prefix + method.StreamName}
		c.methods[info.FullMethod] = func(stream grpc.ServerStream) error {
			return c.s.interceptStream(implementation, stream, info, method.Handler)
		}
	}
}

func (c *localConn) Invoke(ctx context.Context, method string, request, response any, _ ...grpc.CallOption) error {
	stream, err := c.NewStream(ctx, nil, method)
	if err != nil {
		return err
	}
	if err := stream.SendMsg(request); err != nil {
		return err
	}
	return stream.RecvMsg(response)
}

func (c *localConn) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	s, serve := c.s, c.methods[method]
	if serve == nil {
		return nil, status.Errorf(codes.Unimplemented, "unknown method %s", method)
	}
	m := locked(s, c.target)
	l, err := s.dial(ctx, m, c.port)
	switch {
	case ctx.Err() != nil:
		return nil, status.FromContextError(ctx.Err()).Err()
	case err != nil && m == nil && c.port == curatorPort:
		return nil, errNoLeader
	case err != nil:
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	l.identified.Do(func() { l.client = owner })

	requests, responses := make(chan []byte, 1), make(chan []byte, streamWindow)
	client := &localClient{localStream: localStream{ctx, responses, requests}, s: s, link: l}
	client.closeSend = sync.OnceFunc(func() { close(requests) })
	go func() {
		defer close(responses)
		serving, cancel := context.WithCancel(peer.NewContext(ctx, &peer.Peer{LocalAddr: l}))
		defer cancel()
		defer context.AfterFunc(s.ctx, cancel)()
		s.track(serving, l, cancel)
		if client.outcome = serve(localStream{serving, requests, responses}); serving.Err() != nil {
			client.outcome = errLinkLost
		}
	}()
	return client, nil
}

// A localStream is one end of a call. Messages are marshalled, so the two ends share no memory.
type localStream struct {
	ctx context.Context
	in  <-chan []byte
	out chan<- []byte
}

func (l localStream) Context() context.Context   { return l.ctx }
func (localStream) SetHeader(metadata.MD) error  { return nil }
func (localStream) SendHeader(metadata.MD) error { return nil }
func (localStream) SetTrailer(metadata.MD)       {}

func (l localStream) SendMsg(message any) error {
	data, err := proto.Marshal(message.(proto.Message))
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	if l.ctx.Err() == nil {
		select {
		case l.out <- data:
			return nil
		case <-l.ctx.Done():
		}
	}
	return status.FromContextError(l.ctx.Err()).Err()
}

func (l localStream) RecvMsg(message any) error {
	select {
	case data, open := <-l.in:
		if !open {
			return io.EOF
		}
		return proto.Unmarshal(data, message.(proto.Message))
	case <-l.ctx.Done():
		return status.FromContextError(l.ctx.Err()).Err()
	}
}

type localClient struct {
	localStream
	s         *Sandbox
	link      *link
	closeSend func()
	outcome   error // set before the responses end
}

func (*localClient) Header() (metadata.MD, error) { return nil, nil }
func (*localClient) Trailer() metadata.MD         { return nil }
func (c *localClient) CloseSend() error           { c.closeSend(); return nil }

func (c *localClient) RecvMsg(message any) error {
	err := c.localStream.RecvMsg(message)
	if err == io.EOF && c.outcome != nil {
		err = status.Convert(c.outcome).Err()
	}
	audible := func() bool { return !c.link.machine.silenced }
	if !locked(c.s, audible) {
		ctx, cancel := context.WithTimeout(c.ctx, silenceTimeout)
		defer cancel()
		if c.s.await(ctx, audible) != nil {
			err = errLinkLost
		}
	}
	if c.ctx.Err() != nil {
		return status.FromContextError(c.ctx.Err()).Err()
	}
	return err
}

// KubernetesTransport is like [Sandbox.LeaderConn], for port 6444 of one controller.
func (s *Sandbox) KubernetesTransport(id string) http.RoundTripper { return localTransport{s, id} }

type localTransport struct {
	s  *Sandbox
	id string
}

func (t localTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	l, err := t.s.dial(ctx, locked(t.s, func() *machine { return t.s.byID[t.id] }), kubernetesPort)
	if err = errors.Join(ctx.Err(), err); err != nil {
		return nil, err
	}
	if request = request.Clone(ctx); request.Body == nil {
		request.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	t.s.answerKubernetes(recorder, request, l, owner)
	return recorder.Result(), ctx.Err()
}
