package metropolis

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

// Kubeconfig returns the owner's kubeconfig, which holds the owner key and
// refers to no file. Equal arguments give equal text, in any order of controllers.
//
// Each controller with an address gets a cluster and a context, both called
// <name>-<node id>, that accept this node alone. current is the id of the
// controller to use; empty means the lowest. proxy may be empty.
func Kubeconfig(credentials *Credentials, name, proxy string, controllers []entities.Node, current string) (string, error) {
	if credentials == nil || credentials.ca == nil {
		return "", errors.New("a kubeconfig needs credentials with their CA: take them from a connected client")
	}
	proxy, err := parseProxy(proxy)
	if err != nil {
		return "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(credentials.key())
	if err != nil {
		return "", err
	}

	type object = map[string]any // written with sorted keys
	var clusters, contexts []object
	user, currentContext := name+"-owner", ""
	for _, node := range slices.SortedFunc(slices.Values(controllers), func(a, b entities.Node) int { return strings.Compare(a.ID, b.ID) }) {
		if len(node.Endpoints) == 0 {
			continue
		}
		cluster := object{
			"server":                     (&url.URL{Scheme: "https", Host: allocs.PortKubernetesAPIWrapped.On(node.Endpoints[0].Host())}).String(),
			"tls-server-name":            node.ID,
			"certificate-authority-data": embeddedPEM(pemCertificate, credentials.ca.Raw),
		}
		if proxy != "" {
			cluster["proxy-url"] = (&url.URL{Scheme: "socks5", Host: proxy}).String()
		}
		entry := name + "-" + node.ID
		clusters = append(clusters, object{"name": entry, "cluster": cluster})
		contexts = append(contexts, object{"name": entry, "context": object{"cluster": entry, "user": user}})
		if currentContext == "" && (current == "" || current == node.ID) {
			currentContext = entry
		}
	}
	switch {
	case len(clusters) == 0:
		return "", errors.New("a kubeconfig needs a Kubernetes controller that has reported an address")
	case currentContext == "":
		return "", fmt.Errorf("%s is not a Kubernetes controller with an address", current)
	}
	text, err := yaml.Marshal(object{
		"apiVersion":      "v1",
		"kind":            "Config",
		"clusters":        clusters,
		"contexts":        contexts,
		"current-context": currentContext,
		"users": []object{{"name": user, "user": object{
			"client-certificate-data": embeddedPEM(pemCertificate, credentials.certificate.Raw),
			"client-key-data":         embeddedPEM(pemPKCS8Key, key),
		}}},
	})
	return string(text), err
}

func embeddedPEM(kind string, der []byte) string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
