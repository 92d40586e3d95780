// Package allocs holds the ports and other numbers that Metropolis reserves on
// its nodes. Every name starts with its kind.
package allocs

import (
	"net"
	"net/netip"
	"strconv"
)

// Port is a TCP port, unless its name's comment says UDP.
type Port uint16

// Ports that a node opens to the network.
const (
	PortConsensus            Port = 7834 // etcd peers
	PortCuratorService       Port = 7835
	PortWireGuard            Port = 7838 // UDP
	PortNodeManagement       Port = 7839
	PortMetrics              Port = 7840
	PortKubernetesAPI        Port = 6443
	PortKubernetesAPIWrapped Port = 6444 // accepts Metropolis credentials
)

// Ports that a node opens on loopback only.
const (
	PortKubernetesWorkerLocalAPI             Port = 6445
	PortMetricsNodeListener                  Port = 7841
	PortMetricsEtcdListener                  Port = 7842
	PortMetricsKubeSchedulerListener         Port = 7843
	PortMetricsKubeControllerManagerListener Port = 7844
	PortMetricsKubeAPIServerListener         Port = 7845
	PortMetricsContainerdListener            Port = 7846
)

// Ports of debug builds.
const (
	PortDebugService Port = 7837
	PortDebugger     Port = 2345
)

// String returns the port in decimal.
func (p Port) String() string { return strconv.Itoa(int(p)) }

// On returns the host:port address of this port on host.
func (p Port) On(host string) string { return net.JoinHostPort(host, p.String()) }

// Linux link groups.
const (
	LinkGroupK8sPod     uint32 = 8
	LinkGroupClusternet uint32 = 9
)

// ProtocolClusternet marks the routes of the cluster network.
const ProtocolClusternet = 129

// Linux user ids.
const (
	UIDRoot = 0
	UIDTime = 100
)

// Addresses inside a cluster.
var (
	IPContainerDNS           = netip.MustParseAddr("169.254.77.53")
	PrefixKubernetesPods     = netip.MustParsePrefix("10.192.0.0/11")
	PrefixKubernetesServices = netip.MustParsePrefix("10.224.0.0/16")
)
