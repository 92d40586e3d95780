package k8saddons

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// An app is one k8s.workload while it is built.
type app struct {
	*site
	args *WorkloadArgs
	name text
	// governing is the headless service that gives a stateful set's pods their names.
	pods, service, governing, secret object
}

func buildWorkload(scope *contract.Scope, args *WorkloadArgs, out *Workload) error {
	name := parsed(args.Name, parseName)
	a := &app{
		site: &site{Scope: scope, cluster: args.K8sCluster, namespace: name, timeout: args.Timeout, privileged: scope.Given("tunInterface")},
		args: args, name: name,
		pods:      object{kind: deploymentKind, role: "pods", name: name},
		service:   object{kind: serviceKind, role: "service", name: name},
		governing: object{kind: serviceKind, role: "governing", name: suffixed(name, "-pods")},
		secret:    object{kind: secretKind, role: "env", name: suffixed(name, "-env")},
	}
	if a.Given("namespace") {
		a.namespace = parsed(args.Namespace, parseNamespace)
	}
	if a.Given("statefulSet") {
		a.pods.kind = statefulSetKind
	}
	a.volumes = contract.Derive(func(r *contract.Reader) ([]kubeobjects.Volume, error) { return a.claims(r), nil })
	exposed, variables := a.expose(args.External), a.secretEnv()
	require(a.site, variables)
	exposed.reserve(a.site, a.service, contract.Derive(func(r *contract.Reader) (ports []kubeobjects.Port, err error) {
		for _, p := range contract.Get(r, args.Ports) {
			ports = append(ports, kubeobjects.Port{Port: p.Port, Protocol: strings.ToUpper(string(p.protocol()))})
		}
		return ports, nil
	}))
	declared := []declaration{a.pods}
	for _, optional := range []struct {
		arg string
		declaration
	}{{"ports", a.service}, {"statefulSet", a.governing}, {"secretEnv", a.secret}} {
		if a.Given(optional.arg) {
			declared = append(declared, optional.declaration)
		}
	}
	var policy group
	if a.Given("egress") {
		policy = egressPolicy(scope, args.K8sCluster, a.namespace, name, args.Egress)
		declared = append(declared, policy)
	}
	if err := a.open(declared...); err != nil {
		return err
	}

	var first []pulumi.Resource
	template := fields{"labels": selector(name)}
	if a.Given("egress") {
		first = append(first, a.createGroup(policy))
	}
	if a.Given("ports") {
		first = append(first, a.create(a.service, exposed.spec(name, computed(a.servicePorts))))
	}
	if a.Given("secretEnv") {
		secret := a.create(a.secret, fields{"data": pulumi.ToSecret(computed(func(r *contract.Reader) (any, error) {
			data := map[string][]byte{}
			for name, value := range contract.Get(r, variables).Values {
				data[name] = []byte(value)
			}
			return data, nil
		}))})
		template["annotations"] = fields{"metrostate.io/secret-env": fingerprint(secret, variables)}
	}
	spec := fields{
		"replicas": args.Replicas, "selector": fields{"matchLabels": selector(name)},
		"template": fields{"metadata": template, "spec": computed(a.pod)},
	}
	if a.Given("statefulSet") {
		first = append(first, a.create(a.governing, fields{"spec": fields{"clusterIP": "None", "selector": selector(name)}}))
		spec["serviceName"], spec["volumeClaimTemplates"] = a.governing.name, computed(a.claimTemplates)
	} else if a.Given("volumes") {
		// A rolling update starts the new pod while the old one is still stopping, and both would write to the volume.
		spec["strategy"] = fields{"type": "Recreate"}
	} else {
		// These are the defaults. Owning them lets them be dropped, as Recreate demands, when a volume is added.
		spec["strategy"] = fields{"type": "RollingUpdate", "rollingUpdate": fields{"maxSurge": "25%", "maxUnavailable": "25%"}}
	}
	a.create(a.pods, fields{"spec": spec}, first...)
	a.describe(out, exposed.hosts(a.site, a.service))
	return a.err
}

type variables struct {
	Values map[string]string `json:"values" secret:"true"`
}

func (a *app) secretEnv() contract.Wire[variables] {
	return contract.Derive(func(r *contract.Reader) (v variables, err error) {
		if !a.Given("secretEnv") {
			return v, nil
		}
		resolved, err := resources.ResolvedSecret.Invoke(a.Scope, resources.SecretValue{Value: contract.GetSecret(r, a.args.SecretEnv)})
		if err == nil {
			v.Values, err = parseEnv(string(resolved.Value))
		}
		if err != nil {
			return v, fmt.Errorf("secretEnv: %w", err)
		}
		return v, nil
	})
}

// fingerprint changes with the variables. It is keyed by the Secret's UID, so who can read only pods cannot test guesses.
func fingerprint(secret *created, v contract.Wire[variables]) text {
	uid := secret.Metadata.ApplyT(func(metadata map[string]any) string { return fmt.Sprint(metadata["uid"]) }).(pulumi.StringOutput)
	return contract.Derive(func(r *contract.Reader) (string, error) {
		mac := hmac.New(sha256.New, []byte(contract.Get(r, uid)))
		_, err := fmt.Fprintf(mac, "%q", contract.Get(r, v).Values)
		return fmt.Sprintf("%.8x", mac.Sum(nil)), err
	})
}

// describe sets the outputs. All but the addresses outside the cluster stay known while nodes come and go.
func (a *app) describe(out *Workload, outside contract.Wire[[]entities.L3Endpoint]) {
	type exposable = entities.K8sExposableWorkload
	located := func(r *contract.Reader, name string) entities.K8sResource {
		contract.Peek(r, a.done)
		return entities.K8sResource{ClusterID: contract.Get(r, idOf(a.args.K8sCluster)), Metadata: entities.K8sMetadata{Name: name, Namespace: contract.Get(r, a.namespace)}}
	}
	out.VolumeClaims = contract.Derive(func(r *contract.Reader) (claims []entities.K8sPersistentVolumeClaim, err error) {
		for _, volume := range contract.Get(r, a.volumes) {
			claims = append(claims, entities.K8sPersistentVolumeClaim{Type: "k8s.persistent-volume-claim", K8sResource: located(r, volume.Name)})
		}
		return claims, nil
	})
	out.Endpoints = contract.Derive(func(r *contract.Reader) (endpoints []entities.L4Endpoint, err error) {
		inside := entities.L3Endpoint{Type: entities.Hostname, Hostname: contract.Get(r, a.name) + "." + contract.Get(r, a.namespace) + ".svc", Visibility: entities.Internal}
		for _, host := range slices.Concat(contract.Get(r, outside), []entities.L3Endpoint{inside}) {
			for _, p := range contract.Get(r, a.args.Ports) {
				endpoints = append(endpoints, host.WithPort(p.Port, p.protocol()))
			}
		}
		return endpoints, nil
	})
	served := a.service
	if !a.Given("ports") {
		served = a.governing
	}
	service := contract.With(contract.Derive(func(r *contract.Reader) (entities.K8sService, error) {
		return entities.K8sService{Type: "k8s.service", K8sResource: located(r, contract.Get(r, served.name))}, nil
	}), contract.Set(func(s *entities.K8sService) *[]entities.L4Endpoint { return &s.Endpoints }, out.Endpoints))

	typeName := "k8s.deployment"
	if a.Given("statefulSet") {
		typeName = "k8s.stateful-set"
	}
	out.Workload = contract.Derive(func(r *contract.Reader) (exposable, error) {
		return exposable{Type: typeName, K8sResource: located(r, contract.Get(r, a.name))}, nil
	})
	out.Service = missing[entities.K8sService]("the workload has no service, as it has no ports")
	if a.Given("ports") || a.Given("statefulSet") {
		out.Service = service
		out.Workload = contract.With(out.Workload, contract.Set(func(w *exposable) **entities.K8sService { return &w.Service }, alike[*entities.K8sService](service)))
	}
	out.Deployment, out.StatefulSet = alike[entities.K8sDeployment](out.Workload), missing[entities.K8sStatefulSet]("the workload is a deployment, as statefulSet is not set")
	if a.Given("statefulSet") {
		out.Deployment, out.StatefulSet = missing[entities.K8sDeployment]("the workload is a stateful set"), alike[entities.K8sStatefulSet](out.Workload)
	}
	out.Interface = missing[entities.K8sInterface]("the workload has no interface, as tunInterface is not set")
	if a.Given("tunInterface") {
		out.Interface = contract.With(contract.Known(entities.K8sInterface{}),
			contract.Set(func(i *entities.K8sInterface) *string { return &i.Name }, parsed(a.args.TunInterface, parseInterface)),
			contract.Set(func(i *entities.K8sInterface) *exposable { return &i.Workload }, out.Workload),
		)
	}
}

// alike retypes a wire as one whose JSON is the same, keeping what is known of each field.
func alike[To, From any](w contract.Wire[From]) contract.Wire[To] { return contract.Wire[To](w) }
