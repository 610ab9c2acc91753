#!/bin/sh
# OpenTofu applies, changes and destroys the configuration in tofu/, with an empty plan after each
# write. It takes minutes at any --speed, because the provider sleeps by its own clock.
here=$(dirname "$0")
. "$here/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
cp "$here"/tofu/*.tf "$work"
: >"$work/tofurc"
export TF_CLI_CONFIG_FILE="$work/tofurc" TF_IN_AUTOMATION=1 TF_INPUT=0

# step ARGUMENT...: tofu must exit with 0. Its output is shown only if it does not.
step() {
	tofu -chdir="$work" "$@" -no-color >"$work/log" 2>&1 || { tail -n 60 "$work/log" >&2; fail "tofu $*"; }
	echo "ok: tofu $*"
}

# count TEXT: how often the fake's state has the text. This does not depend on the provider.
count() { curl -sS -H "Authorization: Bearer $SIM_TOKEN" "$SIM_ARM_URL/_sim/state" | grep -o "$1" | wc -l; }

step init -plugin-dir="$(dirname "$(realpath "$(command -v tofu)")")/../plugins" # where conda-forge puts the provider
step apply -auto-approve
expect "machines are running" 5 count '"powerState":"running"'
step plan -detailed-exitcode
step apply -auto-approve -var changed=true
expect "more machines are running" 8 count '"powerState":"running"'
step plan -detailed-exitcode -var changed=true
step destroy -auto-approve -var changed=true
expect "nothing is left" 1 count '"resources":\[\]'
