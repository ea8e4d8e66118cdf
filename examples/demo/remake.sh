#!/bin/sh
# Rebuilds puzzles and records puzzles.data. Needs clang and perf, and root.
set -eu
cd "$(dirname "$0")/../.."

clang -O1 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fdebug-compilation-dir=. \
    -static -nostartfiles -Wl,--build-id,-z,noseparate-code \
    examples/demo/puzzles.c -o examples/demo/puzzles
cd examples/demo

# In namespaces of its own the recording gets a neutral host name and path.
unshare --mount --uts sh -euc '
    hostname demo
    mount -t tmpfs demo /opt
    cp puzzles /opt
    perf record -q -N --no-bpf-event -e cpu-clock:u -F 2000 -g -k mono -o /opt/perf.data /opt/puzzles
    python3 scrub.py /opt/perf.data puzzles.data
'
