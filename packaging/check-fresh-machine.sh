#!/bin/sh
# Runs a command in a copy of the last commit, inside a minimal Debian 12 where nothing was
# installed by hand. ROOT is made if it does not exist. USER is root, or newcomer, who has sudo.
#
# Usage, as root: check-fresh-machine.sh ROOT USER COMMAND...
set -eu

root=$(realpath -m "$1")
user=$2
shift 2
cd "$(dirname "$0")/.."

if [ ! -e "$root/etc/debian_version" ]; then
    debootstrap --variant=minbase --include=make bookworm "$root"
fi
# Packages that are installed inside must not start their servers.
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
cp /etc/hosts "$root/etc/hosts"
if [ "$user" != root ] && [ ! -d "$root/home/$user" ]; then
    chroot "$root" sh -ec "apt-get update -q; apt-get install -qy sudo; useradd -m $user"
    echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
fi

checkout=/srv/$user/perf2db
rm -rf "${root:?}$checkout"
mkdir -p "$root$checkout"
git archive HEAD | tar -x -C "$root$checkout"
chroot "$root" chown -R "$user:" "$checkout"
if [ -n "${PERF2DB_CORPUS:-}" ]; then
    rm -rf "${root:?}/srv/corpus"
    cp -r "$PERF2DB_CORPUS" "$root/srv/corpus"
fi

# The mounts vanish with the namespace. Unlike chroot, pivot_root lets tests make user namespaces.
# shellcheck disable=SC2016 # the inner shell expands these
exec unshare --mount sh -euc '
    root=$1 user=$2 checkout=$3
    shift 3
    mount --bind "$root" "$root"
    for folder in dev proc sys; do mount --rbind "/$folder" "$root/$folder"; done
    cd "$root"
    pivot_root . mnt
    umount -l /mnt
    cd "$checkout"
    exec env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 ${CI:+CI=true} \
        ${PERF2DB_CORPUS:+PERF2DB_CORPUS=/srv/corpus} runuser -u "$user" -- "$@"
' sh "$root" "$user" "$checkout" "$@"
