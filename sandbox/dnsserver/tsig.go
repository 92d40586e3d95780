package dnsserver

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/miekg/dns"
)

const (
	keyName = "sandbox"
	macSize = sha256.Size
)

// KeyName is the name of the hmac-sha256 key that may update the zone.
func (s *Server) KeyName() string { return keyName }

// KeySecret is the key's current secret, in base64.
func (s *Server) KeySecret() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return base64.StdEncoding.EncodeToString(s.secret)
}

func newSecret() []byte {
	secret := make([]byte, sha256.Size)
	_, _ = rand.Read(secret) // It never fails.
	return secret
}

// signer reads the secret at each use, so that it can be rotated while the server runs.
type signer struct{ server *Server }

func (k signer) Generate(msg []byte, t *dns.TSIG) ([]byte, error) {
	if dns.CanonicalName(t.Hdr.Name) != keyName+"." || dns.CanonicalName(t.Algorithm) != dns.HmacSHA256 {
		return nil, dns.ErrSecret
	}
	k.server.mu.RLock()
	defer k.server.mu.RUnlock()
	mac := hmac.New(sha256.New, k.server.secret)
	mac.Write(msg)
	return mac.Sum(nil), nil
}

func (k signer) Verify(msg []byte, t *dns.TSIG) error {
	want, err := k.Generate(msg, t)
	if err != nil {
		return err
	}
	if got, err := hex.DecodeString(t.MAC); err != nil || !hmac.Equal(got, want) {
		return dns.ErrSig
	}
	return nil
}

// replySignature is the TSIG record for the reply to req (RFC 8945, section 5), or nil if req is unsigned.
func replySignature(req *dns.Msg, status error) *dns.TSIG {
	theirs := req.IsTsig()
	if theirs == nil {
		return nil
	}
	now := uint64(time.Now().Unix())
	ours := &dns.TSIG{Hdr: theirs.Hdr, Algorithm: theirs.Algorithm, Fudge: theirs.Fudge, TimeSigned: now, OrigId: req.Id}
	switch {
	case status == nil:
	case errors.Is(status, dns.ErrSecret):
		ours.Error = dns.RcodeBadKey
	case errors.Is(status, dns.ErrTime):
		ours.Error, ours.TimeSigned = dns.RcodeBadTime, theirs.TimeSigned
		ours.OtherLen, ours.OtherData = 6, fmt.Sprintf("%012x", now)
	default:
		ours.Error = dns.RcodeBadSig
	}
	return ours
}
