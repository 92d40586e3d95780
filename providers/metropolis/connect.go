package metropolis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// The environment variables that fill in a connection's empty settings.
const (
	EnvEndpoints = "METROPOLIS_ENDPOINTS"
	EnvProxy     = "METROPOLIS_PROXY"
	EnvConfigDir = "METROPOLIS_CONFIG_DIR"
)

// Connect dials the cluster that a connection describes, resolving its secrets
// and defaults now. If it has a CAFingerprint, credentials for another cluster
// fail with ErrDifferentCluster before they are shown to anyone.
func Connect(ctx context.Context, connection entities.MetropolisConnection, logger *slog.Logger) (*Client, error) {
	endpoints, err := Addresses(connection)
	if err != nil {
		return nil, err
	}
	credentials, err := resolveCredentials(connection)
	if err != nil {
		return nil, err
	}
	return Dial(ctx, Config{
		Endpoints:     endpoints,
		Proxy:         cmp.Or(connection.Proxy, os.Getenv(EnvProxy)),
		Credentials:   credentials,
		CAFingerprint: connection.CAFingerprint,
		Logger:        logger,
	})
}

// Addresses returns a connection's endpoints, or else those in the environment, as sorted host:port.
func Addresses(connection entities.MetropolisConnection) (addresses []string, err error) {
	endpoints := connection.Endpoints
	if len(endpoints) == 0 {
		endpoints = slices.DeleteFunc(strings.Split(os.Getenv(EnvEndpoints), ","), func(s string) bool { return strings.TrimSpace(s) == "" })
	}
	if len(endpoints) == 0 {
		return nil, fmt.Errorf("no Metropolis endpoint: give the address of a consensus member in endpoints or %s", EnvEndpoints)
	}
	addresses = make([]string, len(endpoints))
	for i, endpoint := range endpoints {
		if addresses[i], err = ParseAddress(endpoint); err != nil {
			return nil, err
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

// resolveCredentials never mixes secrets with a directory, which may be another cluster's.
func resolveCredentials(connection entities.MetropolisConnection) (*Credentials, error) {
	if connection.OwnerKey == "" && connection.OwnerCertificate == "" && connection.CACertificate == "" {
		return LoadCredentials(cmp.Or(connection.ConfigDir, os.Getenv(EnvConfigDir)))
	}
	if connection.OwnerKey == "" || connection.OwnerCertificate == "" {
		return nil, errors.New("credentials given as secrets need both ownerKey and ownerCertificate")
	}
	key, err := secrets.Resolve(connection.OwnerKey)
	if err != nil {
		return nil, fmt.Errorf("ownerKey: %w", err)
	}
	certificate, err := secrets.Resolve(connection.OwnerCertificate)
	if err != nil {
		return nil, fmt.Errorf("ownerCertificate: %w", err)
	}
	ca, err := secrets.Resolve(connection.CACertificate)
	if err != nil {
		return nil, fmt.Errorf("caCertificate: %w", err)
	}
	return ParseCredentials([]byte(key), []byte(certificate), []byte(ca))
}
