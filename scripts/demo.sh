#!/bin/sh
# Deploys examples/quickstart to a new sandbox with the real Pulumi CLI. `make demo` builds the programs and runs this.
# Everything that it writes is in .demo/, which each run starts afresh.
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
demo=$root/.demo

step() { printf '\n==> %s\n\n' "$1"; }
pulumi() { "$root/.tools/bin/pulumi" --non-interactive "$@"; }
metrostate() { "$root/bin/metrostate" "$@"; }

# quietly shows a command's output only if it fails.
quietly() { output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2 && return 1; }; }

prepare() {
	rm -rf "$demo"
	mkdir -p "$demo/project" "$demo/state" "$demo/tmp"
	cp "$root/examples/quickstart/Pulumi.yaml" "$root/examples/quickstart/graph.yaml" "$demo/project"
	go build -C "$root" -o "$demo/dnslookup" ./internal/dnslookup

	# The user's own Pulumi settings, such as a backend or a stack, must not reach the demo.
	for name in $(env | sed -n 's/^\(PULUMI_[A-Z0-9_]*\)=.*/\1/p'); do unset "$name"; done
	export TMPDIR="$demo/tmp" PULUMI_HOME="$demo/pulumi" PULUMI_BACKEND_URL=file://../state PULUMI_CONFIG_PASSPHRASE=demo
	export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_IGNORE_AMBIENT_PLUGINS=true
	export PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true PULUMI_DISABLE_REGISTRY_RESOLVE=true

	cd "$demo/project"
	quietly env PATH="$root/.tools/bin" "$root/bin/metrostate" install
	quietly pulumi stack init demo
}

deploy() {
	step "Before: three nodes wait for approval (metrostate status)"
	metrostate status

	step "Deploying examples/quickstart/graph.yaml (pulumi up)"
	pulumi up --yes --suppress-outputs

	step "After: the nodes are up (metrostate status)"
	metrostate status

	step "The cluster's names in DNS"
	"$demo/dnslookup" "$SANDBOX_DNS_SERVER" "nodes.$SANDBOX_DNS_ZONE" "api.$SANDBOX_DNS_ZONE"

	step "A second run changes nothing (pulumi up --expect-no-changes)"
	pulumi up --yes --skip-preview --expect-no-changes --suppress-outputs

	step "Done. The cluster and the DNS server were simulated; Pulumi, the plugins and the protocols were real."
}

if [ "${1-}" = deploy ]; then
	deploy
else
	prepare
	step "Starting a sandbox: a simulated Metropolis cluster and a DNS server, on loopback"
	exec "$root/bin/metrostate" sandbox --dir "$demo/sandbox" --pending 3 -- sh "$root/scripts/demo.sh" deploy
fi
