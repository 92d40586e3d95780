package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Drain asks for the pods of a cordoned node to be evicted.
type Drain struct {
	Node    string
	Timeout time.Duration
	// UnlessSilent ends the drain once Kubernetes has lost the node's kubelet, without which no pod ever finishes.
	UnlessSilent bool
}

type podObject struct {
	Metadata struct {
		Name              string            `json:"name"`
		Namespace         string            `json:"namespace"`
		UID               string            `json:"uid"`
		DeletionTimestamp string            `json:"deletionTimestamp"`
		Annotations       map[string]string `json:"annotations"`
		Owners            []podOwner        `json:"ownerReferences"`
	} `json:"metadata"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

type podOwner struct {
	Kind string `json:"kind"`
}

// stays reports whether a pod belongs to its node, or has finished.
func (p podObject) stays() bool {
	_, mirror := p.Metadata.Annotations["kubernetes.io/config.mirror"]
	return mirror || slices.Contains(p.Metadata.Owners, podOwner{"DaemonSet"}) || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed"
}

// Drain evicts a node's pods through the Eviction API, and waits until they are gone. It never deletes a pod by force.
// At the timeout, the error names each pod that is left, and the disruption budget that holds it.
func (c *Client) Drain(ctx context.Context, d Drain) error {
	for started := time.Now(); ; {
		if d.UnlessSilent {
			if node, err := Get[nodeObject](ctx, c, nodePath(d.Node)); err != nil || node.kubeletIsSilent() {
				return ignoreNotFound(err)
			}
		}
		left, err := c.evictAll(ctx, d.Node)
		if err != nil || len(left) == 0 {
			return err
		}
		if time.Since(started) > d.Timeout {
			return fmt.Errorf("after %v, these pods are still there:\n  %s", d.Timeout, strings.Join(left, "\n  "))
		}
		if err := pause(ctx, min(2*time.Second, 50*time.Millisecond+time.Since(started)/5)); err != nil {
			return err
		}
	}
}

// evictAll tries each pod once, and says of each why it is still there.
func (c *Client) evictAll(ctx context.Context, node string) (left []string, err error) {
	pods, err := List[podObject](ctx, c, "/api/v1/pods?fieldSelector="+url.QueryEscape("spec.nodeName="+node))
	if err != nil {
		return nil, err
	}
	for _, pod := range slices.DeleteFunc(pods, podObject.stays) {
		why := "it has not finished terminating"
		if pod.Metadata.DeletionTimestamp == "" {
			err := c.evict(ctx, pod)
			// A refusal may pass: a budget recovers, a webhook returns, or the name now belongs to another pod.
			if refusal, refused := errors.AsType[*StatusError](err); refused {
				why = refusal.Message
			} else if err != nil {
				return nil, err
			}
		}
		left = append(left, fmt.Sprintf("%s/%s: %s", pod.Metadata.Namespace, pod.Metadata.Name, why))
	}
	return left, nil
}

func (c *Client) evict(ctx context.Context, pod podObject) error {
	type object = map[string]any
	meta := pod.Metadata
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", url.PathEscape(meta.Namespace), url.PathEscape(meta.Name))
	return ignoreNotFound(write(ctx, c, http.MethodPost, path, object{
		"apiVersion": "policy/v1", "kind": "Eviction",
		"metadata": object{"name": meta.Name, "namespace": meta.Namespace},
		// A StatefulSet's next pod has the same name, on another node.
		"deleteOptions": object{"preconditions": object{"uid": meta.UID}},
	}))
}
