package sandbox

import (
	"crypto/ed25519"
	"crypto/x509"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
)

// escrow is the AAA service, which gives the holder of the owner key its certificate.
type escrow struct{ apipb.UnimplementedAAAServer }

func (escrow) Escrow(stream grpc.BidiStreamingServer[apipb.EscrowRequest, apipb.EscrowResponse]) error {
	request, err := stream.Recv()
	if err != nil {
		return status.Errorf(codes.Unavailable, "reading the first message: %v", err)
	}
	v, parameters := visitOf(stream.Context()), request.Parameters
	proof := []*apipb.EscrowResponse_ProofRequest{{Kind: apipb.EscrowResponse_ProofRequest_KIND_REFRESH_CERTIFICATE}}
	switch key := selfSignedKey(v.chain); {
	case parameters == nil:
		return status.Error(codes.InvalidArgument, "the first message must have parameters")
	case parameters.RequestedIdentityName != ownerName:
		return status.Error(codes.Unimplemented, "only the owner can be issued a certificate")
	case len(parameters.PublicKey) != ed25519.PublicKeySize:
		return status.Error(codes.InvalidArgument, "the public key must have 32 bytes")
	case key == nil:
		if err := stream.Send(&apipb.EscrowResponse{Needed: proof}); err != nil {
			return err
		}
		return status.Error(codes.Unauthenticated, "connect with a self-signed certificate for the owner key")
	case !key.Equal(ed25519.PublicKey(parameters.PublicKey)):
		return status.Error(codes.Unimplemented, "the key must be that of the connection")
	case !key.Equal(v.cluster.Owner):
		return status.Error(codes.PermissionDenied, "this is not the owner's key")
	}
	return stream.Send(&apipb.EscrowResponse{Fulfilled: proof, EmittedCertificate: v.cluster.OwnerCert})
}

func selfSignedKey(chain []*x509.Certificate) ed25519.PublicKey {
	if len(chain) != 1 || chain[0].CheckSignature(chain[0].SignatureAlgorithm, chain[0].RawTBSCertificate, chain[0].Signature) != nil {
		return nil
	}
	key, _ := chain[0].PublicKey.(ed25519.PublicKey)
	return key
}
