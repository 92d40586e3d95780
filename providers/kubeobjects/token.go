package kubeobjects

import (
	"context"
	"net/url"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

// A Token is a service account's credential.
type Token struct {
	Token []byte `json:"token"`
	// CA is the authority of the API server's own certificate.
	CA []byte `json:"ca.crt"`
}

// ReadToken returns the content of a token Secret, which is empty until the cluster has filled it.
func ReadToken(ctx context.Context, c *kube.Client, secret Ref) (Token, error) {
	live, err := find[struct{ Data Token }](ctx, c, secret)
	if live == nil {
		return Token{}, err
	}
	return live.Data, nil
}

// Kubeconfig returns a kubeconfig for the cluster of another, with this token and none of the other's credentials.
// A server, if given, takes the place of the other's address and proxy.
func (t Token) Kubeconfig(other *kube.Config, name, namespace, server string) (*kube.Config, error) {
	config, err := clientcmd.Load([]byte(other.JSON()))
	if err != nil {
		return nil, err
	}
	from := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	cluster := &api.Cluster{
		Server: withoutUser(from.Server), ProxyURL: withoutUser(from.ProxyURL), TLSServerName: from.TLSServerName,
		CertificateAuthorityData: from.CertificateAuthorityData, InsecureSkipTLSVerify: from.InsecureSkipTLSVerify,
	}
	// Metropolis's authenticating proxy takes no token. The API server beside it does, under a certificate of its own.
	if at := other.APIEndpoint(); at.Port == int(allocs.PortKubernetesAPIWrapped) && strings.HasPrefix(from.TLSServerName, "metropolis-") {
		cluster.Server = "https://" + allocs.PortKubernetesAPI.On(at.Host())
		cluster.TLSServerName, cluster.CertificateAuthorityData = "kubernetes.default.svc", t.CA
	}
	if server != "" {
		cluster.Server, cluster.ProxyURL = server, ""
	}
	text, err := clientcmd.Write(api.Config{
		CurrentContext: name,
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		Clusters:       map[string]*api.Cluster{name: cluster},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: string(t.Token)}},
	})
	if err != nil {
		return nil, err
	}
	return kube.Load(string(text))
}

func withoutUser(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.User = nil
	return parsed.String()
}
