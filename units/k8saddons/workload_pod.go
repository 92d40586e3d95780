package k8saddons

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
)

const (
	nonRoot   = 65532
	tunDevice = "/dev/net/tun"
)

// securityContexts meet the Pod Security level restricted or, for root, baseline.
func securityContexts(user int) (pod, container fields) {
	pod = fields{"runAsUser": user, "runAsGroup": user, "seccompProfile": fields{"type": "RuntimeDefault"}}
	container = fields{"allowPrivilegeEscalation": false}
	if user != 0 {
		pod["runAsNonRoot"], pod["fsGroup"], pod["fsGroupChangePolicy"] = true, user, "OnRootMismatch"
		container["capabilities"] = fields{"drop": []string{"ALL"}}
	}
	return pod, container
}

func (p Port) protocol() entities.Protocol { return cmp.Or(p.Protocol, entities.TCP) }
func (p Port) name() string                { return fmt.Sprintf("%s-%d", p.protocol(), p.Port) }

// spec is the port in a service or a container, which differ in what they call its number.
func (p Port) spec(number string) fields {
	return fields{"name": p.name(), number: p.Port, "protocol": strings.ToUpper(string(p.protocol()))}
}

func (a *app) servicePorts(r *contract.Reader) (any, error) {
	var specs []fields
	for _, p := range contract.Get(r, a.args.Ports) {
		specs = append(specs, p.spec("port"))
	}
	return specs, nil
}

// getVolumes returns the volumes that the pods share, and those that each has its own of.
func (a *app) getVolumes(r *contract.Reader) (shared, own []Volume) {
	shared, own = slices.Clone(contract.Get(r, a.args.Volumes)), slices.Clone(contract.Get(r, a.args.StatefulSet).Volumes)
	for _, volumes := range [][]Volume{shared, own} {
		for i := range volumes {
			volumes[i], _ = volumes[i].canonical() // Check has seen it parse.
		}
	}
	return shared, own
}

func (a *app) claim(r *contract.Reader, v Volume, name string) kubeobjects.Volume {
	return kubeobjects.Volume{Namespace: contract.Get(r, a.namespace), Name: name, Workload: contract.Get(r, a.name), Size: v.Size, StorageClass: v.StorageClass}
}

func (a *app) sharedClaim(r *contract.Reader, v Volume) string {
	return v.Name + "-" + contract.Get(r, a.name)
}

// claims include those that a stateful set would make from its templates, since it would never grow them.
func (a *app) claims(r *contract.Reader) (claims []kubeobjects.Volume) {
	shared, own := a.getVolumes(r)
	for _, v := range shared {
		claims = append(claims, a.claim(r, v, a.sharedClaim(r, v)))
	}
	for _, v := range own {
		for pod := range contract.Get(r, a.args.Replicas) {
			claims = append(claims, a.claim(r, v, fmt.Sprintf("%s-%s-%d", v.Name, contract.Get(r, a.name), pod)))
		}
	}
	return claims
}

func (a *app) claimTemplates(r *contract.Reader) (any, error) {
	var templates []fields
	_, own := a.getVolumes(r)
	for _, v := range own {
		templates = append(templates, a.claim(r, v, v.Name).Manifest())
	}
	return templates, nil
}

func (a *app) pod(r *contract.Reader) (any, error) {
	args, user := a.args, nonRoot
	if a.Given("user") || a.Given("tunInterface") {
		user = contract.Get(r, args.User)
	}
	podSecurity, security := securityContexts(user)
	container := fields{"name": contract.Get(r, a.name), "image": strings.TrimSpace(contract.Get(r, args.Image)), "securityContext": security}
	pod := fields{"securityContext": podSecurity, "enableServiceLinks": false, "automountServiceAccountToken": a.Given("serviceAccount"), "containers": []fields{container}}
	if a.Given("serviceAccount") {
		pod["serviceAccountName"] = strings.TrimSpace(contract.Get(r, args.ServiceAccount))
	}
	for _, word := range contract.Get(r, args.Command) {
		appendTo(container, "command", word)
	}
	for _, word := range contract.Get(r, args.Args) {
		appendTo(container, "args", word)
	}
	env := contract.Get(r, args.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		// Kubernetes would expand $(NAME), and halve $$.
		appendTo(container, "env", fields{"name": name, "value": strings.ReplaceAll(env[name], "$", "$$")})
	}
	if a.Given("secretEnv") {
		appendTo(container, "envFrom", fields{"secretRef": fields{"name": contract.Get(r, a.secret.name)}})
	}
	for _, p := range contract.Get(r, args.Ports) {
		appendTo(container, "ports", p.spec("containerPort"))
		if container["readinessProbe"] == nil && p.protocol() == entities.TCP {
			container["readinessProbe"] = fields{"tcpSocket": fields{"port": p.Port}, "periodSeconds": 5}
		}
		if p.Port < 1024 && user != 0 {
			podSecurity["sysctls"] = []fields{{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}}
		}
	}
	shared, own := a.getVolumes(r)
	for _, v := range shared {
		appendTo(pod, "volumes", fields{"name": v.Name, "persistentVolumeClaim": fields{"claimName": a.sharedClaim(r, v)}})
	}
	for _, v := range slices.Concat(shared, own) {
		appendTo(container, "volumeMounts", fields{"name": v.Name, "mountPath": v.Path})
	}

	requests, limits := fields{}, fields{}
	if cpu, err := parseQuantity(contract.Get(r, args.CPU)); err == nil {
		requests["cpu"] = cpu
	}
	if memory, err := parseBytes(contract.Get(r, args.Memory)); err == nil {
		requests["memory"], limits["memory"] = memory, memory
	}
	if a.Given("tunInterface") {
		capabilities := fields{"add": []string{"NET_ADMIN"}}
		if security["capabilities"] = capabilities; user != 0 {
			capabilities["drop"] = []string{"ALL"}
		}
		if policy := contract.Get(r, quirksOf(args.K8sCluster)).TunDevicePolicy; policy != nil && policy.Type == entities.TunFromPlugin {
			limits[policy.ResourceName] = policy.ResourceValue
		} else {
			const name = "0-tun" // No volume's name starts with a digit.
			appendTo(pod, "volumes", fields{"name": name, "hostPath": fields{"path": tunDevice, "type": "CharDevice"}})
			appendTo(container, "volumeMounts", fields{"name": name, "mountPath": tunDevice})
		}
	}
	// The API server drops an empty map, which a refresh would then see as drift.
	amounts := fields{"requests": requests, "limits": limits}
	if maps.DeleteFunc(amounts, func(_ string, amount any) bool { return len(amount.(fields)) == 0 }); len(amounts) > 0 {
		container["resources"] = amounts
	}
	return pod, nil
}

func appendTo(owner fields, key string, item any) {
	list, _ := owner[key].([]any)
	owner[key] = append(list, item)
}

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	// Some readers of such files keep what follows a value's #, and others drop it.
	commented = regexp.MustCompile(`^(#|[^"'].*\s#|"[^"]*"\s+#|'[^']*'\s+#)`)
)

// parseEnv reads NAME=value lines. It takes off one pair of quotes, and expands nothing. Its errors quote none of the text.
func parseEnv(given string) (map[string]string, error) {
	values := map[string]string{}
	for i, line := range lineEnd.Split(given, -1) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		_, repeated := values[name]
		quoted := value != "" && (value[0] == '"' || value[0] == '\'')
		switch {
		case !found || len(validation.IsEnvVarName(name)) > 0:
			return nil, fmt.Errorf("line %d is not NAME=value", i+1)
		case repeated:
			return nil, fmt.Errorf("line %d sets a variable again", i+1)
		case commented.MatchString(value):
			return nil, fmt.Errorf("line %d has a # that may start a comment: move the comment to its own line, or put the value in quotes", i+1)
		case quoted && (len(value) < 2 || value[len(value)-1] != value[0]):
			return nil, fmt.Errorf("line %d opens a quote and does not end with it", i+1)
		case quoted:
			value = value[1 : len(value)-1]
		}
		values[name] = value
	}
	return values, nil
}
