# Sourced by the tests in this folder, which run under `sim serve --`.
set -eu

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

case ${SIM_ARM_URL:-}:${HTTPS_PROXY:-} in
https://127.0.0.1:*:http://127.0.0.1:*) ;;
*) fail "run this as: sim serve --speed 100 -- $0" ;;
esac

# expect WHAT WANT COMMAND...: the command must succeed, and print the words of WANT.
expect() {
	what=$1 want=$2
	shift 2
	got=$("$@") || fail "$what: the command failed"
	got=$(printf '%s\n' "$got" | xargs)
	[ "$got" = "$want" ] || fail "$what: got '$got'; want '$want'"
	echo "ok: $what"
}
