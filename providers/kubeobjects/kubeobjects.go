// Package kubeobjects looks after what a Kubernetes provider cannot be trusted with: the objects that must outlive a
// stack (CRDs, namespaces and volume claims), who owns the others, and whether they are ready.
package kubeobjects

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metrostate-io/metrostate/providers/kube"
)

// A Change is one write, with its sentence for the user.
type Change struct {
	Sentence string
	Apply    func(context.Context) error
}

// A RefusalError is a judgement on what was observed, as opposed to a failure to observe.
type RefusalError struct{ error }

func refuse(format string, args ...any) error { return RefusalError{fmt.Errorf(format, args...)} }

// A Ref names an object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	// Resource is the plural of its kind, in lower case.
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

// String names the object as kubectl's arguments do.
func (r Ref) String() string {
	text := r.Resource
	if group, _, grouped := strings.Cut(r.APIVersion, "/"); grouped {
		text += "." + group
	}
	if text += "/" + r.Name; r.Namespace != "" {
		text += " -n " + r.Namespace
	}
	return text
}

func (r Ref) collection() string {
	root := "/api/"
	if strings.Contains(r.APIVersion, "/") {
		root = "/apis/"
	}
	if r.Namespace == "" {
		return path.Join(root, r.APIVersion, r.Resource)
	}
	return path.Join(root, r.APIVersion, "namespaces", r.Namespace, r.Resource)
}

func (r Ref) path() string { return r.collection() + "/" + r.Name }

// fields are a piece of Kubernetes JSON.
type fields = map[string]any

type metadata struct {
	ResourceVersion     string
	Labels, Annotations map[string]string
	Finalizers          []string
}

// find returns nil for an object that does not exist.
func find[T any](ctx context.Context, c *kube.Client, ref Ref) (*T, error) {
	found, err := kube.Get[*T](ctx, c, ref.path())
	if errors.Is(err, kube.ErrNotFound) {
		return nil, nil
	}
	return found, err
}

// Exists reports whether there is such an object.
func Exists(ctx context.Context, c *kube.Client, ref Ref) (bool, error) {
	found, err := find[struct{}](ctx, c, ref)
	return found != nil, err
}

func send(ctx context.Context, c *kube.Client, method, path string, body fields) error {
	text, err := json.Marshal(body)
	if err == nil {
		_, err = kube.Do[struct{}](ctx, c, kube.Request{Method: method, Path: path, Body: text})
	}
	return err
}

// rehearse has an object admitted, and not stored.
func rehearse(ctx context.Context, c *kube.Client, ref Ref, body fields) error {
	return send(ctx, c, http.MethodPost, ref.collection()+"?dryRun=All", body)
}

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*kube.StatusError](err)
	return ok && status.Code == code
}

// await repeats an attempt until it succeeds, and otherwise returns its last error.
func await[T any](ctx context.Context, timeout time.Duration, attempt func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, 2*time.Second
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(timeout))
}
