package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
)

// CordonLabel marks the nodes that were cordoned by [Client.Cordon]. Its value is the reason.
const CordonLabel = "metrostate.io/cordoned-for"

type nodeObject struct {
	Metadata struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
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
	if err != nil || node.Spec.Unschedulable && node.Metadata.Labels[CordonLabel] == "" {
		return ignoreNotFound(err)
	}
	return c.setCordon(ctx, name, &reason)
}

// Uncordon undoes [Client.Cordon], and no other cordon.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	node, err := Get[nodeObject](ctx, c, nodePath(name))
	if err != nil || node.Metadata.Labels[CordonLabel] == "" {
		return ignoreNotFound(err)
	}
	return c.setCordon(ctx, name, nil)
}

// setCordon changes the mark and the cordon in one write, so that a kill cannot part them.
func (c *Client) setCordon(ctx context.Context, name string, reason *string) error {
	type object = map[string]any
	return ignoreNotFound(write(ctx, c, http.MethodPatch, nodePath(name), object{
		"metadata": object{"labels": object{CordonLabel: reason}},
		"spec":     object{"unschedulable": reason != nil},
	}))
}

// Cordons returns, by node name, the reasons given to [Client.Cordon] that still stand.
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
