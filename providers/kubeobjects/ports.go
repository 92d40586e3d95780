package kubeobjects

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/metrostate-io/metrostate/providers/kube"
)

// An Exposure is a service that answers on each of some ports of each of some addresses.
type Exposure struct {
	Service Ref `json:"service"`
	// Owner is the service's owner mark.
	Owner     string   `json:"owner"`
	Addresses []string `json:"addresses"`
	Ports     []Port   `json:"ports"`
}

// A Port is one of a service's, as Kubernetes writes it.
type Port struct {
	Port     int    `json:"port"`
	Protocol string `json:"protocol"`
}

// Overlap returns an address and port on which both answer. It is empty if there is none.
func (e Exposure) Overlap(other Exposure) string {
	i := slices.IndexFunc(e.Ports, func(p Port) bool { return slices.Contains(other.Ports, p) })
	if i < 0 {
		return ""
	}
	taken := map[netip.Addr]bool{}
	for _, text := range other.Addresses {
		if address, err := netip.ParseAddr(text); err == nil {
			taken[address] = true
		}
	}
	for _, text := range e.Addresses {
		if address, _ := netip.ParseAddr(text); taken[address] {
			return fmt.Sprintf("%s/%s", net.JoinHostPort(text, strconv.Itoa(e.Ports[i].Port)), e.Ports[i].Protocol)
		}
	}
	return ""
}

// CheckFree refuses if a service of another owner answers where this one is to. Kubernetes would admit both, and give
// all the traffic to one. A user who may not list every service is checked against those of the same namespace.
func (e Exposure) CheckFree(ctx context.Context, c *kube.Client) error {
	type service struct {
		Metadata struct {
			Name, Namespace string
			Annotations     map[string]string
		}
		Spec struct {
			ExternalIPs []string
			Ports       []Port
		}
		Status struct {
			LoadBalancer struct{ Ingress []struct{ IP string } }
		}
	}
	services, err := kube.List[service](ctx, c, "/api/v1/services")
	if hasStatus(err, http.StatusForbidden) {
		services, err = kube.List[service](ctx, c, e.Service.collection())
	}
	if err != nil {
		return err
	}
	for _, s := range services {
		other := Exposure{Ref{"v1", "services", s.Metadata.Namespace, s.Metadata.Name}, s.Metadata.Annotations[OwnerAnnotation], s.Spec.ExternalIPs, s.Spec.Ports}
		for _, ingress := range s.Status.LoadBalancer.Ingress {
			other.Addresses = append(other.Addresses, ingress.IP)
		}
		if shared := e.Overlap(other); shared != "" && other.Service != e.Service && other.Owner != e.Owner {
			return refuse("%s is taken by %s, and only one service would get its traffic. Use another port, or free this one in an earlier run", shared, other.Service)
		}
	}
	return nil
}
