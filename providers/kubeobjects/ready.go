package kubeobjects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
)

// AwaitCertManager returns once cert-manager's webhook admits an issuer, which is a while after its pod is ready.
func AwaitCertManager(ctx context.Context, c *kube.Client, timeout time.Duration) error {
	_, err := await(ctx, timeout, func() (struct{}, error) {
		err := rehearse(ctx, c, Ref{APIVersion: "cert-manager.io/v1", Resource: "clusterissuers"}, fields{
			"apiVersion": "cert-manager.io/v1", "kind": "ClusterIssuer",
			"metadata": fields{"generateName": "probe-"}, "spec": fields{"selfSigned": fields{}},
		})
		// A policy of the cluster may forbid such an issuer. Validation comes after cert-manager's webhook was reached.
		if err != nil && strings.Contains(err.Error(), "denied") && !hasStatus(err, http.StatusInternalServerError) {
			err = nil
		}
		return struct{}{}, err
	})
	if err != nil {
		return fmt.Errorf("the webhook cert-manager-webhook admits no issuer after %s: %w", timeout, err)
	}
	return nil
}

var errNoAddress = errors.New("it has no address")

// LoadBalancerHosts returns the addresses that a service's load balancer was given, sorted. With no time to wait, there may be none.
func LoadBalancerHosts(ctx context.Context, c *kube.Client, service Ref, timeout time.Duration) ([]string, error) {
	read := func() (hosts []string, err error) {
		live, err := find[struct {
			Status struct {
				LoadBalancer struct {
					Ingress []struct{ IP, Hostname string }
				}
			}
		}](ctx, c, service)
		if live != nil {
			for _, ingress := range live.Status.LoadBalancer.Ingress {
				hosts = append(hosts, cmp.Or(ingress.IP, ingress.Hostname))
			}
		}
		slices.Sort(hosts)
		return hosts, err
	}
	if timeout == 0 {
		return read()
	}
	hosts, err := await(ctx, timeout, func() ([]string, error) {
		hosts, err := read()
		if err == nil && len(hosts) == 0 {
			err = errNoAddress
		}
		return hosts, err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting %s for the load balancer of %s: %w", timeout, service, err)
	}
	return hosts, nil
}

// APIAddresses returns the API server as pods see it: its service, and what is behind that.
// Some network plugins apply a policy before they translate a service's address, and some after.
func APIAddresses(ctx context.Context, c *kube.Client) (addresses []entities.KubeAPIAccess, err error) {
	type port struct{ Port int }
	add := func(ips []string, ports []port) {
		for _, ip := range ips {
			for _, p := range ports {
				addresses = append(addresses, entities.KubeAPIAccess{ServerIP: ip, ServerPort: p.Port})
			}
		}
	}
	service, err := kube.Get[struct {
		Spec struct {
			ClusterIPs []string
			Ports      []port
		}
	}](ctx, c, Ref{"v1", "services", "default", "kubernetes"}.path())
	if err != nil {
		return nil, fmt.Errorf("%w; the cluster's quirk fallbackKubeApiAccess can give the address", err)
	}
	add(service.Spec.ClusterIPs, service.Spec.Ports)
	behind, err := kube.List[struct {
		Endpoints []struct{ Addresses []string }
		Ports     []port
	}](ctx, c, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io%2Fservice-name%3Dkubernetes")
	for _, slice := range behind {
		for _, endpoint := range slice.Endpoints {
			add(endpoint.Addresses, slice.Ports)
		}
	}
	slices.SortFunc(addresses, func(a, b entities.KubeAPIAccess) int {
		return cmp.Or(strings.Compare(a.ServerIP, b.ServerIP), a.ServerPort-b.ServerPort)
	})
	return slices.Compact(addresses), err
}
