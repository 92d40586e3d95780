package k8saddons

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
)

// TraefikGatewayArgs are the settings of [TraefikGateway].
type TraefikGatewayArgs struct {
	// Name names the gateway class, the deployment and its service.
	Name pulumix.Input[string] `unit:"name" default:"traefik"`
	// Namespace is where Traefik runs. It is created if it is missing.
	Namespace pulumix.Input[string] `unit:"namespace" default:"traefik"`
	// Image is Traefik's container image.
	Image pulumix.Input[string] `unit:"image" default:"docker.io/library/traefik:v3.7.1"`
	// Replicas is the number of pods.
	Replicas pulumix.Input[int] `unit:"replicas" default:"2" min:"1" max:"1000"`
	// Timeout is how long to wait for the pods and a load balancer, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// K8sCluster is a cluster that has the Gateway API, as from k8s.gateway-api.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// TraefikGateway runs Traefik as a Gateway API controller. It takes traffic on ports 80 and 443 of the cluster's
// external IPs or, if the cluster's quirk says so, of a load balancer.
type TraefikGateway struct {
	pulumi.ResourceState
	// Gateway is the controller, once it is ready.
	Gateway contract.Wire[entities.K8sGateway] `unit:"gateway"`
}

// NewTraefikGateway registers the unit k8s.traefik-gateway.
func NewTraefikGateway(ctx *pulumi.Context, name string, args *TraefikGatewayArgs, opts ...pulumi.ResourceOption) (*TraefikGateway, error) {
	return traefikGateway.New(ctx, name, args, opts...)
}

// The ports on which Traefik's pods listen, which need no privilege.
const (
	traefikHTTP  = 8000
	traefikHTTPS = 8443
	traefikPing  = 8080
)

// classLabel keeps each Traefik to its own class, as all answer to one controller name.
const classLabel = "metrostate.io/gateway"

var traefikGateway = contract.Define(family, contract.Definition[TraefikGatewayArgs, TraefikGateway]{
	ID:    "k8s.traefik-gateway",
	Title: "Traefik Gateway",
	Icon:  "simple-icons:traefikproxy",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "name", parseName)
		contract.CheckText(c, "namespace", parseNamespace)
		contract.CheckText(c, "image", parseWord)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
	},
	Build: func(scope *contract.Scope, args *TraefikGatewayArgs, out *TraefikGateway) error {
		s := &site{Scope: scope, cluster: args.K8sCluster, namespace: parsed(args.Namespace, parseNamespace), timeout: args.Timeout}
		name := parsed(args.Name, parseName)
		exposed := s.expose(contract.Known(true))
		var (
			account    = object{kind: serviceAccountKind, role: "account", name: name}
			role       = object{kind: clusterRoleKind, role: "role", name: suffixed(name, "-gateway")}
			grant      = object{kind: clusterRoleBindingKind, role: "binding", name: role.name}
			service    = object{kind: serviceKind, role: "service", name: name}
			deployment = object{kind: deploymentKind, role: "pods", name: name}
			class      = object{kind: gatewayClassKind, role: "class", name: name}
		)
		web, secure := kubeobjects.Port{Port: 80, Protocol: "TCP"}, kubeobjects.Port{Port: 443, Protocol: "TCP"}
		exposed.reserve(s, service, contract.Known([]kubeobjects.Port{web, secure}))
		if err := s.open(account, role, grant, service, deployment, class); err != nil {
			return err
		}
		granted := s.create(grant, binding(role.name, s.namespace, name), s.create(account, nil), s.create(role, fields{"rules": traefikRules()}))
		served := s.create(service, exposed.spec(name, []any{
			fields{"name": "http", "port": web.Port, "targetPort": traefikHTTP},
			fields{"name": "https", "port": secure.Port, "targetPort": traefikHTTPS},
		}))
		// Made first, it fails at once on a cluster without the Gateway API, where Traefik would run and serve nothing.
		classed := s.create(class, fields{
			"metadata": fields{"labels": fields{classLabel: name}},
			"spec":     fields{"controllerName": "traefik.io/gateway-controller"},
		})
		s.create(deployment, fields{"spec": fields{
			"replicas": args.Replicas, "selector": fields{"matchLabels": selector(name)},
			"template": fields{"metadata": fields{"labels": selector(name)}, "spec": computed(func(r *contract.Reader) (any, error) {
				return traefikPod(contract.Get(r, s.namespace), contract.Get(r, name), contract.Get(r, parsed(args.Image, parseWord))), nil
			})},
		}}, granted, served, classed)
		out.Gateway = gatewayOf(args.K8sCluster, name, contract.Known(traefikHTTP), contract.Known(traefikHTTPS), exposed.hosts(s, service))
		return s.err
	},
})

func traefikRules() []any {
	read := []string{"get", "list", "watch"}
	rule := func(group string, verbs []string, resources ...string) fields {
		return fields{"apiGroups": []string{group}, "resources": resources, "verbs": verbs}
	}
	reported := []string{"gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "backendtlspolicies"}
	var statuses []string
	for _, resource := range reported {
		statuses = append(statuses, resource+"/status")
	}
	return []any{
		rule("", read, "namespaces", "services", "secrets", "configmaps"),
		rule("discovery.k8s.io", read, "endpointslices"),
		rule(gatewayGroup, read, append(reported, "referencegrants")...),
		rule(gatewayGroup, []string{"update"}, statuses...),
	}
}

func traefikPod(namespace, name, image string) fields {
	podSecurity, containerSecurity := securityContexts(nonRoot)
	containerSecurity["readOnlyRootFilesystem"] = true
	ping := fields{"path": "/ping", "port": traefikPing}
	return fields{
		"serviceAccountName": name, "securityContext": podSecurity,
		// Traefik would read the variables that Kubernetes makes for a service called traefik as its own settings.
		"enableServiceLinks": false,
		"topologySpreadConstraints": []fields{{
			"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": fields{"matchLabels": selector(name)},
		}},
		"containers": []fields{{
			"name": "traefik", "image": image, "securityContext": containerSecurity,
			"args": []string{
				"--global.checknewversion=false", "--global.sendanonymoususage=false", "--ping=true",
				fmt.Sprintf("--entrypoints.web.address=:%d", traefikHTTP),
				fmt.Sprintf("--entrypoints.websecure.address=:%d", traefikHTTPS),
				fmt.Sprintf("--entrypoints.traefik.address=:%d", traefikPing),
				"--providers.kubernetesgateway.labelselector=" + classLabel + "=" + name,
				"--providers.kubernetesgateway.statusaddress.service.namespace=" + namespace,
				"--providers.kubernetesgateway.statusaddress.service.name=" + name,
			},
			"ports":          []fields{{"name": "http", "containerPort": traefikHTTP}, {"name": "https", "containerPort": traefikHTTPS}},
			"readinessProbe": fields{"httpGet": ping, "periodSeconds": 5},
			"livenessProbe":  fields{"httpGet": ping, "initialDelaySeconds": 10},
			// Nodes go on sending connections for a moment after a pod is told to stop.
			"lifecycle": fields{"preStop": fields{"sleep": fields{"seconds": 5}}},
		}},
	}
}
