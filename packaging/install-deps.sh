#!/bin/sh
# Installs the packages of debian-packages.txt that the given make targets need and that are missing.
set -eu

needed=$("$(dirname "$0")/list-packages.sh" "$@")

if ! command -v apt-get >/dev/null; then
    printf 'make deps needs apt-get. Install the equivalents of these by hand:\n%s\n' "$needed" >&2
    exit 1
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
missing=$(echo "$needed" | grep -vxF "$installed" | tr '\n' ' ')
[ -n "$missing" ] || exit 0

echo "Installing: $missing"
apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600 "$@"
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}
# One unreachable third-party source fails the update, but need not fail the installation.
apt_get update || true
# shellcheck disable=SC2086 # one word a package
apt_get install -y --no-install-recommends $missing
