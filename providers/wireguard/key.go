package wireguard

import (
	"crypto/ecdh"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// A Key is a public, private or preshared key.
type Key [32]byte

// ParseKey reads a key as wg prints it. Its error does not repeat the text.
func ParseKey(text string) (Key, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(decoded) != len(Key{}) || Key(decoded) == (Key{}) {
		return Key{}, errors.New("it must be a WireGuard key alone: 44 characters of base64, as wg prints it")
	}
	return Key(decoded), nil
}

// Base64 returns the key as wg prints it.
func (k Key) Base64() string { return base64.StdEncoding.EncodeToString(k[:]) }

func (k Key) public() (Key, error) {
	private, err := ecdh.X25519().NewPrivateKey(k[:])
	if err != nil {
		return Key{}, err
	}
	return Key(private.PublicKey().Bytes()), nil
}

func resolveKey(name string, secret entities.Secret) (Key, error) {
	text, err := secrets.Resolve(secret)
	var key Key
	if err == nil {
		key, err = ParseKey(text)
	}
	if err != nil {
		return key, fmt.Errorf("%s: %w", name, err)
	}
	return key, nil
}

// presharedKey returns the key that we share with a peer, or the zero key for none.
func presharedKey(peer entities.WireGuardPeer, ourPart Key) (key Key, err error) {
	switch {
	case peer.PresharedKey != "" && peer.PresharedKeyPart != "":
		return key, errors.New("it has both a presharedKey and a presharedKeyPart; keep one")
	case peer.PresharedKey != "":
		return resolveKey("presharedKey", entities.Secret(peer.PresharedKey))
	case peer.PresharedKeyPart == "":
		return key, nil
	case ourPart == Key{}:
		return key, errors.New("it has a presharedKeyPart, so this end needs its own: set the secret presharedKeyPart")
	}
	theirPart, err := resolveKey("presharedKeyPart", entities.Secret(peer.PresharedKeyPart))
	if err == nil && theirPart == ourPart {
		err = errors.New("its presharedKeyPart is the same as ours, and the two would cancel out")
	}
	subtle.XORBytes(key[:], ourPart[:], theirPart[:])
	return key, err
}
