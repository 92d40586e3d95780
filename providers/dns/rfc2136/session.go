package rfc2136

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	wire "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/providers/dns"
)

const (
	// window is how many requests are sent before their answers are awaited.
	window = 1024
	// fudge is how many seconds the clocks may differ by.
	fudge = 300
)

// session is one TCP connection to the server. It is of no use after an error.
type session struct {
	*backend
	ctx     context.Context
	conn    net.Conn
	answers *bufio.Reader
	close   func()
}

// promptReader acknowledges what it has read before it waits for more.
type promptReader struct{ conn *net.TCPConn }

func (r promptReader) Read(p []byte) (int, error) {
	acknowledge(r.conn)
	return r.conn.Read(p)
}

func (b *backend) connect(ctx context.Context) (*session, error) {
	s := &session{backend: b, ctx: ctx}
	conn, err := (&net.Dialer{Timeout: b.queryTimeout}).DialContext(ctx, "tcp", b.server)
	if err != nil {
		return nil, s.unreachable(err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	s.conn, s.answers = conn, bufio.NewReaderSize(promptReader{conn.(*net.TCPConn)}, wire.MaxMsgSize)
	s.close = func() {
		stop()
		_ = conn.Close()
	}
	return s, nil
}

func (s *session) unreachable(err error) error {
	if errors.Is(s.ctx.Err(), context.Canceled) {
		return s.ctx.Err()
	} else if s.ctx.Err() != nil {
		err = s.ctx.Err()
	}
	return &dns.UnreachableError{Server: s.server, Err: err}
}

// exchange signs and pipelines requests, and returns their verified answers in the same order.
func (s *session) exchange(timeout time.Duration, requests ...*wire.Msg) ([]*wire.Msg, error) {
	var answers []*wire.Msg
	for batch := range slices.Chunk(requests, window) {
		got, err := s.exchangeWindow(timeout, batch)
		if err != nil {
			return nil, err
		}
		answers = append(answers, got...)
	}
	return answers, nil
}

func (s *session) exchangeWindow(timeout time.Duration, requests []*wire.Msg) ([]*wire.Msg, error) {
	var stream []byte
	macs := make([]string, len(requests))
	for i, request := range requests {
		request.Id = uint16(i)
		request.SetTsig(s.keyName, s.algorithm, fudge, time.Now().Unix())
		packed, mac, err := wire.TsigGenerate(request, s.secret, "", false)
		if err != nil {
			return nil, fmt.Errorf("encoding a DNS message: %w", err)
		}
		if len(packed) > wire.MaxMsgSize {
			return nil, fmt.Errorf("the update takes %d bytes, and a DNS message has room for %d", len(packed), wire.MaxMsgSize)
		}
		macs[i] = mac
		stream = append(binary.BigEndian.AppendUint16(stream, uint16(len(packed))), packed...)
	}
	// A server stops reading while its answers wait, so we must read as we write. A failed write fails the reads.
	go func() { _, _ = s.conn.Write(stream) }()

	answers := make([]*wire.Msg, len(requests))
	for range requests {
		packed, err := s.receive(timeout)
		if err != nil {
			return nil, s.unreachable(err)
		}
		answer := new(wire.Msg)
		if err := answer.Unpack(packed); err != nil {
			return nil, fmt.Errorf("%s did not answer as a DNS server does: %w", s.server, err)
		}
		i := int(answer.Id)
		if i >= len(answers) || answers[i] != nil || !answer.Response {
			return nil, fmt.Errorf("%s sent a message that answers none of ours", s.server)
		}
		if err := s.verify(answer, packed, macs[i]); err != nil {
			return nil, fmt.Errorf("DNS server %s %w", s.server, err)
		}
		answers[i] = answer
	}
	return answers, nil
}

func (s *session) receive(timeout time.Duration) ([]byte, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(timeout)) // It fails only if the reads will.
	var size uint16
	if err := binary.Read(s.answers, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	packed := make([]byte, size)
	_, err := io.ReadFull(s.answers, packed)
	return packed, err
}

// verify fails unless the server accepted our signature and the answer bears its own.
func (s *session) verify(answer *wire.Msg, packed []byte, requestMAC string) error {
	key, signature := relative(s.keyName), answer.IsTsig()
	switch {
	case signature != nil && signature.Error == wire.RcodeBadKey:
		return fmt.Errorf("knows no %s key called %q (BADKEY); check keyName and keyAlgorithm", relative(s.algorithm), key)
	case signature != nil && signature.Error == wire.RcodeBadSig:
		return fmt.Errorf("rejected the signature of key %q (BADSIG); keySecret is wrong, or has been replaced", key)
	case signature != nil && signature.Error == wire.RcodeBadTime:
		return fmt.Errorf("rejected the time of our signature (BADTIME); its clock and ours must agree within %d seconds", fudge)
	case answer.Rcode == wire.RcodeNotAuth:
		return fmt.Errorf("does not serve the zone %s, or does not let key %q use it (NOTAUTH)", s.zone, key)
	case signature == nil && answer.Rcode == wire.RcodeRefused:
		return fmt.Errorf("refused the request (REFUSED); check that it serves the zone %s, and lets key %q use it", s.zone, key)
	case signature == nil:
		return fmt.Errorf("answered %s without a signature, which cannot be trusted; it must be the zone's primary, and know key %q", wire.RcodeToString[answer.Rcode], key)
	}
	if err := wire.TsigVerify(packed, s.secret, requestMAC, false); err != nil {
		return fmt.Errorf("gave an answer whose signature is not that of key %q: %w", key, err)
	}
	return nil
}
