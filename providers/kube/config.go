// Package kube reads kubeconfigs and makes plain JSON requests to a Kubernetes API server.
// It leaves out the typed and dynamic clients, which are slow to compile and to start.
package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/clientcmd/api/latest"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/secrets"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// Config is one context of a kubeconfig, with every file that it refers to read in.
type Config struct {
	config   *api.Config
	endpoint entities.L4Endpoint
	text     string
}

// An Option changes how a kubeconfig is loaded.
type Option func(*loader)

// RelativeTo resolves relative paths against dir, and not the working directory.
// For a kubeconfig that came from a file, kubectl uses that file's directory.
func RelativeTo(dir string) Option { return func(l *loader) { l.dir = dir } }

type loader struct{ dir string }

// Load parses a kubeconfig in YAML or JSON and selects its current context, or its only one.
// It never consults the ambient kubeconfig, and its errors never quote the text, any part of which may be secret.
func Load(kubeconfig string, options ...Option) (*Config, error) {
	var l loader
	for _, option := range options {
		option(&l)
	}
	c, err := l.load(strings.TrimPrefix(kubeconfig, "\ufeff"))
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return c, nil
}

// APIEndpoint is the host and port of the API server.
func (c *Config) APIEndpoint() entities.L4Endpoint { return c.endpoint }

// JSON is a kubeconfig of this context alone, which needs no file except an exec plugin's program. It is secret.
func (c *Config) JSON() string { return c.text }

// String names the server only, so that formatting a Config leaks nothing.
func (c Config) String() string { return "kubeconfig for " + c.endpoint.String() }

func (l loader) load(text string) (*Config, error) {
	config, err := parse(text)
	if err != nil {
		return nil, err
	}
	cluster, user, err := selectContext(config)
	if err != nil {
		return nil, err
	}
	cluster.Server = strings.TrimSpace(cluster.Server)
	endpoint, err := entities.APIEndpoint(cluster.Server)
	if err != nil {
		return nil, errors.New("the cluster's server must be a URL such as https://host:6443")
	}
	if err := l.inline(cluster, user); err != nil {
		return nil, err
	}
	external, err := latest.Scheme.ConvertToVersion(config, latest.ExternalVersion)
	if err != nil {
		return nil, errors.New("it has an extension that cannot be written as JSON")
	}
	encoded, err := json.Marshal(external)
	return &Config{config, endpoint, string(encoded)}, err
}

// maxValues is enough for thousands of contexts.
const maxValues = 100_000

var notText = regexp.MustCompile(`cannot unmarshal (?:number|bool) into Go struct field \w*\.([\w.-]+) of type string`)

// parse puts the library's errors in our own words, since they can hold whole entries, credentials included.
func parse(text string) (*api.Config, error) {
	trimmed, budget := strings.TrimSpace(text), &yamltext.Budget{Subject: "it", MaxValues: maxValues}
	switch {
	case trimmed == "":
		return nil, errors.New("it is empty")
	case !strings.ContainsAny(trimmed, "{\n"):
		return nil, errors.New("it is a single line, not YAML or JSON; to read a file, give ${file:PATH}, and if it is base64, decode it first")
	case json.Valid([]byte(trimmed)):
		if err := budget.Spend(yamltext.Estimate([]byte(text))); err != nil {
			return nil, err
		}
		// The library reads JSON as YAML, which is stricter about tabs and escapes.
		var value any
		_ = json.Unmarshal([]byte(trimmed), &value)
		compact, _ := json.Marshal(value)
		text = string(compact)
	default:
		// The library has no bound on what aliases add, and its syntax errors name no cause.
		if _, _, err := yamltext.Parse([]byte(text), budget); err != nil {
			return nil, err
		}
	}
	config, err := clientcmd.Load([]byte(text))
	if err == nil {
		return config, nil
	}
	switch field := notText.FindStringSubmatch(err.Error()); {
	case field != nil:
		return nil, fmt.Errorf("%s must be text, and a value such as 007 or no needs quotes", field[1])
	case strings.Contains(err.Error(), "illegal base64"):
		return nil, errors.New("a field whose name ends in -data is not valid base64")
	case strings.Contains(err.Error(), "duplicate name"):
		return nil, errors.New("two of its clusters, users or contexts have the same name")
	}
	return nil, errors.New("it does not have the form of a kubeconfig: apiVersion v1, kind Config, and lists of clusters, users and contexts")
}

// selectContext drops all but the current context. The user is empty if the context names none.
func selectContext(config *api.Config) (*api.Cluster, *api.AuthInfo, error) {
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for name := range config.Contexts {
			config.CurrentContext = name
		}
	}
	context := config.Contexts[config.CurrentContext]
	switch {
	case len(config.Contexts) == 0:
		return nil, nil, errors.New("it has no contexts")
	case config.CurrentContext == "":
		return nil, nil, fmt.Errorf("it has %d contexts and no current-context; choose one with kubectl config use-context", len(config.Contexts))
	case context == nil:
		return nil, nil, errors.New("its current-context is not among its contexts")
	case context.Cluster == "" || config.Clusters[context.Cluster] == nil:
		return nil, nil, errors.New("the current context's cluster is not among its clusters")
	case context.AuthInfo != "" && config.AuthInfos[context.AuthInfo] == nil:
		return nil, nil, errors.New("the current context's user is not among its users")
	}
	if err := api.MinifyConfig(config); err != nil {
		return nil, nil, err
	}
	user := config.AuthInfos[context.AuthInfo]
	if user == nil {
		user = api.NewAuthInfo()
	}
	return config.Clusters[context.Cluster], user, nil
}

// inline replaces each path by the file's content. As in kubectl, embedded data beats a path, except for a token.
func (l loader) inline(cluster *api.Cluster, user *api.AuthInfo) error {
	var token []byte
	for _, ref := range []struct {
		field string
		path  *string
		data  *[]byte
	}{
		{"certificate-authority", &cluster.CertificateAuthority, &cluster.CertificateAuthorityData},
		{"client-certificate", &user.ClientCertificate, &user.ClientCertificateData},
		{"client-key", &user.ClientKey, &user.ClientKeyData},
		{"tokenFile", &user.TokenFile, &token},
	} {
		if *ref.path != "" && len(*ref.data) == 0 {
			path, err := l.resolve(*ref.path)
			if err == nil {
				*ref.data, err = secrets.ReadText(path)
			}
			if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
				err = pathErr.Err // What stands where a path should may be the key itself.
			}
			if err == nil && len(*ref.data) == 0 {
				// Without it we would fall back to the system's authorities, or to no user.
				err = errors.New("the file is empty")
			}
			if err != nil {
				return fmt.Errorf("reading the file named by %s: %w", ref.field, err)
			}
		}
		*ref.path = ""
	}
	if token != nil {
		user.Token = string(token)
	}
	user.Token = strings.TrimSpace(user.Token)
	if user.Exec == nil || !strings.ContainsRune(user.Exec.Command, filepath.Separator) {
		return nil
	}
	var err error
	user.Exec.Command, err = l.resolve(user.Exec.Command)
	return err
}

func (l loader) resolve(path string) (string, error) {
	path, err := secrets.ExpandHome(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	dir, err := secrets.ExpandHome(l.dir)
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(dir, path))
}
