#!/bin/sh
# Opens the editor on a copy of examples/quickstart, with a new sandbox. `make demo-editor` builds the programs and runs this.
# Everything that it writes is in .demo/editor/, which each run starts afresh. Its arguments go to metrostate edit.
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
demo=$root/.demo/editor

rm -rf "$demo"
mkdir -p "$demo/project" "$demo/state"
cp "$root/examples/quickstart/Pulumi.yaml" "$root/examples/quickstart/graph.yaml" "$demo/project"
cd "$demo/project"

# The user's own Pulumi settings, such as a backend or a stack, must not reach the demo.
for name in $(env | sed -n 's/^\(PULUMI_[A-Z0-9_]*\)=.*/\1/p'); do unset "$name"; done
export PATH="$root/.tools/bin:$PATH" PULUMI_HOME="$demo/pulumi" PULUMI_BACKEND_URL=file://../state PULUMI_CONFIG_PASSPHRASE=demo
export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_IGNORE_AMBIENT_PLUGINS=true
export PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true PULUMI_DISABLE_REGISTRY_RESOLVE=true

"$root/bin/metrostate" install >/dev/null
pulumi --non-interactive stack init demo >/dev/null

echo "The cluster and the DNS server are simulated. Look at the Fleet tab, then press Preview and Deploy."
exec "$root/bin/metrostate" sandbox --dir "$demo/sandbox" --pending 3 -- "$root/bin/metrostate" edit "$@"
