package metropolis

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// GenerateOwnerKey returns a new owner key as PEM, in the format of metroctl's owner-key.pem.
func GenerateOwnerKey() ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: pemMetroctlKey, Bytes: key}), nil
}

func resolveOwnerKey(secret entities.Secret) (key ed25519.PrivateKey, err error) {
	text, err := secrets.Resolve(secret)
	if err == nil {
		key, err = parseKey([]byte(text))
	}
	if err != nil {
		return nil, fmt.Errorf("ownerKey: %w", err)
	}
	return key, nil
}
