#!/bin/sh
# Tries the main job outside the checkout and not as root: once with the files of a Debian package,
# and once from a clone of this repository's git URL. Usage: check-package.sh DEB
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
dpkg-deb --extract "$1" "$folder/package"
git clone -q "file://$PWD" "$folder/clone"
cp examples/demo/puzzles examples/demo/puzzles.data "$folder"

set -- env -i HOME="$folder" PATH="$folder/package/usr/bin:/usr/bin"
if [ "$(id -u)" = 0 ]; then
    chown -R nobody "$folder"
    set -- runuser -u nobody -- "$@"
fi
cd "$folder"
"$@" sh -eux <<'END'
perf2db puzzles.data --debug-dir .
perf2db query perf.db top-functions | grep collatz_length
perf2db flamegraph perf.db -o flame.html
grep -q place_queens flame.html

make -s -C clone -j "$(nproc)" demo install PREFIX="$HOME/.local" | grep collatz_length
rm -rf clone
.local/bin/perf2db puzzles.data --debug-dir . -o again.db
.local/bin/perf2db query again.db top-functions | grep collatz_length
END
