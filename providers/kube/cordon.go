package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
)

// CordonLabel marks the nodes that were given to [Client.Cordon] or [Client.Flag]. Its value is the reason.
const CordonLabel = "metrostate.io/cordoned-for"

// fieldManager is the name under which Kubernetes records the fields that we set.
const fieldManager = "metrostate"

type nodeObject struct {
	Metadata struct {
		Name     string            `json:"name"`
		Labels   map[string]string `json:"labels"`
		Managers []managedFields   `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
		NodeInfo   struct {
			BootID string `json:"bootID"`
		} `json:"nodeInfo"`
	} `json:"status"`
}

type managedFields struct {
	Manager string `json:"manager"`
	Fields  struct {
		Spec struct {
			Unschedulable *struct{} `json:"f:unschedulable"`
		} `json:"f:spec"`
	} `json:"fieldsV1"`
}

// cordonIsOurs does not go by the label alone, which outlasts a kubectl uncordon and someone's next cordon.
func (n nodeObject) cordonIsOurs() bool {
	return n.Metadata.Labels[CordonLabel] != "" && slices.ContainsFunc(n.Metadata.Managers, func(m managedFields) bool {
		return m.Manager == fieldManager && m.Fields.Spec.Unschedulable != nil
	})
}

// A Kubelet is what a Node says of its kubelet.
type Kubelet struct {
	Ready bool
	// BootID is empty if the Node reports none.
	BootID string
}

// Kubelet returns nil for a node that Kubernetes does not know.
func (c *Client) Kubelet(ctx context.Context, name string) (*Kubelet, error) {
	node, err := Get[nodeObject](ctx, c, nodePath(name))
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return &Kubelet{slices.Contains(node.Status.Conditions, condition{"Ready", "True"}), node.Status.NodeInfo.BootID}, nil
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

func (n nodeObject) kubeletIsSilent() bool {
	return slices.Contains(n.Status.Conditions, condition{"Ready", "Unknown"})
}

func nodePath(name string) string { return "/api/v1/nodes/" + url.PathEscape(name) }

// Cordon keeps new pods off a node, and records why. It leaves alone a node that someone else has cordoned,
// or that Kubernetes does not know.
func (c *Client) Cordon(ctx context.Context, name, reason string) error {
	node, err := Get[nodeObject](ctx, c, nodePath(name))
	if err != nil || node.Spec.Unschedulable && !node.cordonIsOurs() {
		return ignoreNotFound(err)
	}
	return c.mark(ctx, name, &reason, true)
}

// Flag records a reason as [Client.Cordon] does, unless the node has one, and leaves it schedulable or not as it is.
func (c *Client) Flag(ctx context.Context, name, reason string) error {
	node, err := Get[nodeObject](ctx, c, nodePath(name))
	if err != nil || node.Metadata.Labels[CordonLabel] != "" {
		return ignoreNotFound(err)
	}
	return c.mark(ctx, name, &reason, false)
}

// Uncordon undoes [Client.Flag] and [Client.Cordon], and no other cordon: from a node that someone else has cordoned since, only the label goes.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	node, err := Get[nodeObject](ctx, c, nodePath(name))
	if err != nil || node.Metadata.Labels[CordonLabel] == "" {
		return ignoreNotFound(err)
	}
	return c.mark(ctx, name, nil, node.cordonIsOurs())
}

// mark changes the label and, if asked, the cordon. It does so in one write, so that a kill cannot part them.
func (c *Client) mark(ctx context.Context, name string, reason *string, withCordon bool) error {
	type object = map[string]any
	patch := object{"metadata": object{"labels": object{CordonLabel: reason}}}
	if withCordon {
		patch["spec"] = object{"unschedulable": reason != nil}
	}
	return ignoreNotFound(write(ctx, c, http.MethodPatch, nodePath(name)+"?fieldManager="+fieldManager, patch))
}

// Cordons returns, by node name, the reasons given to [Client.Cordon] that [Client.Uncordon] has yet to clear.
func (c *Client) Cordons(ctx context.Context) (map[string]string, error) {
	nodes, err := List[nodeObject](ctx, c, "/api/v1/nodes?labelSelector="+url.QueryEscape(CordonLabel))
	reasons := map[string]string{}
	for _, node := range nodes {
		reasons[node.Metadata.Name] = node.Metadata.Labels[CordonLabel]
	}
	return reasons, err
}

// DeleteNode deletes a Node object, if there is one.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	_, err := Do[struct{}](ctx, c, Request{Method: http.MethodDelete, Path: nodePath(name)})
	return ignoreNotFound(err)
}

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
