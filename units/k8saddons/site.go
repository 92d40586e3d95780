package k8saddons

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// A site is where one unit puts its objects. Fill in the first fields, open it, create the objects, and return err.
type site struct {
	*contract.Scope
	cluster   clusterWire
	namespace text
	timeout   pulumix.Input[string]
	// privileged and volumes are for workloads.
	privileged bool
	volumes    contract.Wire[[]kubeobjects.Volume]

	provider *kubernetes.Provider
	// done resolves once all that was created so far is ready.
	done text
	err  error
}

// owner is the mark on the unit's objects.
func (s *site) owner() string {
	return fmt.Sprintf("%s/%s/%s", s.Context().Project(), s.Context().Stack(), s.Name())
}

// require makes a wire's failure stop the unit before it writes, and orders the unit after what made the wire.
func require[T any](s *site, wire contract.Wire[T]) { s.cluster = contract.After(s.cluster, wire) }

// open claims the objects' names, and then makes the provider, so that nothing is written before the claim holds.
func (s *site) open(declared ...declaration) error {
	type inputs = resources.ClaimInputs
	refs := contract.Derive(func(r *contract.Reader) (refs []kubeobjects.Ref, err error) {
		for _, d := range declared {
			refs = append(refs, d.refs(r, contract.Get(r, s.namespace))...)
		}
		return refs, nil
	})
	claimed, err := resources.KubeClaim.Register(s.Scope, contract.With(
		contract.Known(inputs{Owner: s.owner(), Namespace: kubeobjects.Namespace{Privileged: s.privileged}}),
		contract.Set(func(in *inputs) *resources.KubeTarget { return &in.Cluster }, targetOf(s.cluster)),
		contract.Set(func(in *inputs) *[]kubeobjects.Ref { return &in.Objects }, refs),
		contract.Set(func(in *inputs) *string { return &in.Namespace.Name }, s.namespace),
		contract.Set(func(in *inputs) *[]kubeobjects.Volume { return &in.Volumes }, s.volumes),
	))
	if err != nil {
		return err
	}
	s.done = claimed
	cluster := contract.After(s.cluster, claimed)
	// This fails on an empty kubeconfig, for which the provider would use the ambient one.
	kubeconfig := parsed(contract.Field(cluster, kubeconfigField), func(given string) (string, error) {
		return kubeobjects.ProviderKubeconfig(given, s.Context().Project(), s.Context().Stack())
	})
	s.provider, err = kubernetes.NewProvider(s.Context(), s.Name(), &kubernetes.ProviderArgs{
		Kubeconfig:        stringInput(kubeconfig),
		ClusterIdentifier: stringInput(idOf(cluster)),
		// The claim has decided what may be overwritten.
		UpsertExistingObjects: pulumi.Bool(true),
		EnablePatchForce:      pulumi.Bool(true),
		// Replacing one deletes it first, while pods read it.
		EnableSecretMutable:    pulumi.Bool(true),
		EnableConfigMapMutable: pulumi.Bool(true),
	}, s.Parent())
	return err
}

func stringInput(w text) pulumi.StringOutput {
	return pulumix.Cast[pulumi.StringOutput](pulumix.Apply(w, func(s string) string { return s }))
}

// annotations mark an object as ours, and have the provider win over changes made by hand.
func (s *site) annotations(k kind) fields {
	marks := fields{kubeobjects.OwnerAnnotation: s.owner(), "pulumi.com/patchForce": "true", "pulumi.com/patchFieldManager": "metrostate"}
	switch k {
	case deploymentKind, statefulSetKind:
	case serviceKind:
		// It would wait for pods, of which there may be none by design.
		marks["pulumi.com/skipAwait"] = "true"
	default:
		// The garbage collector may take half a minute to learn of a new kind, and only pods are worth waiting for.
		marks["pulumi.com/deletionPropagationPolicy"] = "background"
	}
	return marks
}

const timeoutAnnotation = "pulumi.com/timeoutSeconds"

func (s *site) timeoutSeconds(r *contract.Reader) string {
	return strconv.Itoa(int(getTimeout(r, s.timeout).Seconds()))
}

// A created is a registered object.
type created struct {
	pulumi.CustomResourceState
	Metadata pulumi.MapOutput `pulumi:"metadata"`
}

// create registers an object that was declared to open. Wires in its body order it after what made them.
func (s *site) create(o object, body fields, after ...pulumi.Resource) *created {
	annotations := s.annotations(o.kind)
	if o.ready != "" {
		annotations["pulumi.com/waitFor"] = "condition=" + o.ready
	}
	if o.ready != "" || o.kind == deploymentKind || o.kind == statefulSetKind {
		annotations[timeoutAnnotation] = contract.Derive(func(r *contract.Reader) (string, error) { return s.timeoutSeconds(r), nil })
	}
	metadata := fields{"name": o.name}
	if o.namespaced {
		metadata["namespace"] = s.namespace
	}
	if extra, ok := body["metadata"].(fields); ok {
		maps.Copy(metadata, extra)
	}
	if extra, ok := metadata["annotations"].(fields); ok {
		maps.Copy(annotations, extra)
	}
	metadata["annotations"] = annotations
	properties := kubernetes.UntypedArgs{"apiVersion": o.apiVersion, "kind": o.kind.name}
	maps.Copy(properties, body)
	properties["metadata"] = metadata
	options := []pulumi.ResourceOption{s.Parent(), pulumi.Provider(s.provider), pulumi.DependsOn(after)}
	if o.kind == secretKind {
		options = append(options, pulumi.AdditionalSecretOutputs([]string{"data"}))
	}
	resource := new(created)
	s.track(resource, s.Context().RegisterResource(o.token(), s.Name()+":"+o.role, properties, resource, options...))
	return resource
}

// createGroup registers a group that was declared to open.
func (s *site) createGroup(g group, after ...pulumi.Resource) pulumi.Resource {
	objects := computed(func(r *contract.Reader) (any, error) {
		objects := []fields{}
		for _, m := range contract.Get(r, g.members) {
			whole := fields{
				"apiVersion": m.Ref.APIVersion, "kind": m.Kind,
				"metadata": fields{"name": m.Ref.Name, "namespace": m.Ref.Namespace, "annotations": s.annotations(kind{})},
			}
			if err := json.Unmarshal([]byte(m.Body), &whole); err != nil {
				return nil, err
			}
			objects = append(objects, whole)
		}
		return objects, nil
	})
	return s.construct("kubernetes:yaml/v2:ConfigGroup", g.role, fields{"objs": objects}, after...)
}

// construct registers a component of the Kubernetes provider.
func (s *site) construct(token, role string, properties fields, after ...pulumi.Resource) pulumi.Resource {
	// Its children are named after the cluster, and not the unit. They inherit no alias once a refused run has left
	// the unit's new name in the state, so a rename would delete them.
	properties["resourcePrefix"] = parsed(idOf(s.cluster), func(id string) (string, error) { return fmt.Sprintf("%.13s", id), nil })
	component := new(struct{ pulumi.ResourceState })
	s.track(component, s.Context().RegisterRemoteComponentResource(token, s.Name()+":"+role, kubernetes.UntypedArgs(properties), component,
		s.Parent(), pulumi.Provider(s.provider), pulumi.DependsOn(after)))
	return component
}

func (s *site) track(resource pulumi.Resource, err error) {
	if s.err = errors.Join(s.err, err); err == nil {
		s.done = contract.After(s.done, contract.From(resource.URN()))
	}
}

// query asks about an object in the unit's namespace, once what was created so far is ready.
func (s *site) query(o object) contract.Wire[resources.KubeQuery] {
	target := contract.After(targetOf(s.cluster), s.done)
	return contract.Derive(func(r *contract.Reader) (resources.KubeQuery, error) {
		return resources.KubeQuery{Cluster: contract.Get(r, target), Object: o.refs(r, contract.Get(r, s.namespace))[0]}, nil
	})
}
