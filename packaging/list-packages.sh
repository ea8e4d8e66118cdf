#!/bin/sh
# Prints the packages of debian-packages.txt that the given make targets need, one a line.
exec awk -v goals="* $(uname -m) $*" '
    BEGIN { split(goals, words); for (i in words) is_goal[words[i]] = 1 }
    { sub(/#.*/, "") }
    /^\[/ { gsub(/[][]/, ""); wanted = 0; for (i = 1; i <= NF; i++) wanted += ($i in is_goal); next }
    wanted { for (i = 1; i <= NF; i++) if (!seen[$i]++) print $i }
' "$(dirname "$0")/debian-packages.txt"
