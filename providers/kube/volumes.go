package kube

import (
	"context"
	"fmt"
	"slices"
)

// A LocalVolume is a persistent volume that only one node can mount.
type LocalVolume struct {
	Name string
	// Claim is the namespace/name of the claim that it is bound to, or empty.
	Claim string
}

func (v LocalVolume) String() string {
	if v.Claim == "" {
		return v.Name + " (unbound)"
	}
	return fmt.Sprintf("%s (claim %s)", v.Name, v.Claim)
}

// LocalVolumes returns the volumes whose node affinity names a node, by that name.
func (c *Client) LocalVolumes(ctx context.Context) (map[string][]LocalVolume, error) {
	type requirement struct {
		Operator string
		Values   []string
	}
	volumes, err := List[struct {
		Metadata struct{ Name string }
		Spec     struct {
			ClaimRef     *struct{ Namespace, Name string }
			NodeAffinity struct {
				Required struct {
					NodeSelectorTerms []struct{ MatchExpressions, MatchFields []requirement }
				}
			}
		}
		Status struct{ Phase string }
	}](ctx, c, "/api/v1/persistentvolumes")
	byNode := map[string][]LocalVolume{}
	for _, v := range volumes {
		volume := LocalVolume{Name: v.Metadata.Name}
		if claim := v.Spec.ClaimRef; claim != nil && v.Status.Phase != "Released" {
			volume.Claim = claim.Namespace + "/" + claim.Name
		}
		// Drivers name the node under keys of their own, so any key counts.
		for _, term := range v.Spec.NodeAffinity.Required.NodeSelectorTerms {
			for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
				if r.Operator == "In" && len(r.Values) == 1 && !slices.Contains(byNode[r.Values[0]], volume) {
					byNode[r.Values[0]] = append(byNode[r.Values[0]], volume)
				}
			}
		}
	}
	return byNode, err
}
