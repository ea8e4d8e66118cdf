#!/bin/bash
# Builds perf's agent for the JVM from Debian's kernel source, since no package has it.
set -euo pipefail
jdk=$(realpath "${1:?usage: build-jvmti-agent.sh JDK OUTPUT}")
output=$(realpath -m "${2:?usage: build-jvmti-agent.sh JDK OUTPUT}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

package=$(apt-cache search --names-only '^linux-source-[0-9.]+$' | cut -d' ' -f1 | sort -V | tail -1)
apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards '*/linux-source-*.tar.xz' |
    tar -xJ --strip-components=2 --wildcards '*/tools/perf/jvmti' '*/tools/perf/util/jitdump.h' \
        '*/tools/include' '*/tools/lib/string.c' '*/tools/lib/ctype.c'
mkdir -p "$(dirname "$output")"
gcc -O2 -shared -fPIC -D_GNU_SOURCE -DHAVE_GETTID -DHAVE_JVMTI_CMLR -I"$jdk/include" \
    -I"$jdk/include/linux" -Iinclude -Iperf/util perf/jvmti/*.c lib/string.c lib/ctype.c -o "$output"
