package resources

import (
	"context"
	"time"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/secrets"
	"github.com/metrostate-io/metrostate/providers/upstream"
)

// KubeQuery asks about a Kubernetes cluster, or about one of its objects.
type KubeQuery struct {
	Cluster KubeTarget      `json:"cluster"`
	Object  kubeobjects.Ref `json:"object,omitzero"`
	// Timeout is how long a lookup that waits may take.
	Timeout time.Duration `json:"timeout,omitzero"`
}

func kubeLookup[Out any](name string, read func(context.Context, *kube.Client, KubeQuery) (Out, error)) *contract.Lookup[KubeQuery, Out] {
	return &contract.Lookup[KubeQuery, Out]{
		Token: Package + ":k8s:" + name,
		Read: func(ctx context.Context, call *contract.Call, query KubeQuery) (out Out, err error) {
			client, err := query.Cluster.client(call)
			if err != nil {
				return out, err
			}
			return read(ctx, client, query)
		},
	}
}

// CertManagerReady waits until cert-manager admits issuers.
var CertManagerReady = kubeLookup("awaitCertManager", func(ctx context.Context, c *kube.Client, q KubeQuery) (struct{}, error) {
	return struct{}{}, kubeobjects.AwaitCertManager(ctx, c, q.Timeout)
})

// KubeObjectExists tells whether the object exists.
var KubeObjectExists = kubeLookup("getExistence", func(ctx context.Context, c *kube.Client, q KubeQuery) (bool, error) {
	return kubeobjects.Exists(ctx, c, q.Object)
})

// LoadBalancerHosts reads the addresses of a service's load balancer. With a timeout, it waits for one.
var LoadBalancerHosts = kubeLookup("getLoadBalancerHosts", func(ctx context.Context, c *kube.Client, q KubeQuery) ([]string, error) {
	return kubeobjects.LoadBalancerHosts(ctx, c, q.Object, q.Timeout)
})

// KubeAPIAddresses reads the addresses of the API server as pods see it.
var KubeAPIAddresses = kubeLookup("getApiAddresses", func(ctx context.Context, c *kube.Client, _ KubeQuery) ([]entities.KubeAPIAccess, error) {
	return kubeobjects.APIAddresses(ctx, c)
})

// TokenQuery asks for the kubeconfig of a service account.
type TokenQuery struct {
	Cluster KubeTarget      `json:"cluster"`
	Secret  kubeobjects.Ref `json:"secret"`
	// Namespace is the kubeconfig's default one.
	Namespace string `json:"namespace"`
	// Server, if set, replaces the cluster's address.
	Server string `json:"server,omitzero"`
}

// TokenAccess is the answer to a TokenQuery. It is empty while there is no token.
type TokenAccess struct {
	Kubeconfig   string                `json:"kubeconfig" secret:"true"`
	APIEndpoints []entities.L4Endpoint `json:"apiEndpoints"`
}

// TokenKubeconfig makes a kubeconfig from a token Secret.
var TokenKubeconfig = &contract.Lookup[TokenQuery, TokenAccess]{
	Token: Package + ":k8s:getTokenKubeconfig",
	Read: func(ctx context.Context, call *contract.Call, query TokenQuery) (access TokenAccess, err error) {
		client, err := query.Cluster.client(call)
		if err != nil {
			return access, err
		}
		token, err := kubeobjects.ReadToken(ctx, client, query.Secret)
		if len(token.Token) == 0 {
			return access, err
		}
		config, err := kube.Load(query.Cluster.Kubeconfig)
		if err == nil {
			config, err = token.Kubeconfig(config, query.Secret.Name, query.Namespace, query.Server)
		}
		if err != nil {
			return access, err
		}
		return TokenAccess{config.JSON(), []entities.L4Endpoint{config.APIEndpoint()}}, nil
	},
}

// ChartQuery says where a chart comes from.
type ChartQuery struct {
	Source string `json:"source"`
}

// CertManagerChart returns a folder that holds the verified chart.
var CertManagerChart = &contract.Lookup[ChartQuery, string]{
	Token: Package + ":k8s:getCertManagerChart",
	Read: func(ctx context.Context, _ *contract.Call, query ChartQuery) (string, error) {
		return upstream.CertManagerChart(ctx, query.Source)
	},
}

// SecretValue holds a secret, or a reference to one.
type SecretValue struct {
	Value entities.Secret `json:"value"`
}

// ResolvedSecret returns what a reference stands for, for a copy that must live in a cluster.
var ResolvedSecret = &contract.Lookup[SecretValue, SecretValue]{
	Token: Package + ":k8s:getSecretValue",
	Read: func(_ context.Context, _ *contract.Call, query SecretValue) (SecretValue, error) {
		value, err := secrets.Resolve(query.Value)
		return SecretValue{entities.Secret(value)}, err
	},
}
