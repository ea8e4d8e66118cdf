#!/bin/sh
# Builds the Debian package from the release tarball. Usage: build-deb.sh TARBALL VERSION FOLDER
set -eu

tarball=$1 version=$2 folder=$3
tree=$folder/perf2db-$version
# The package's maintainer is whoever builds it, or else the author of the last commit.
maintainer="${DEBFULLNAME:-$(git log -1 --format=%an)} <${DEBEMAIL:-$(git log -1 --format=%ae)}>"
build_depends=$(packaging/list-packages.sh | grep -vx -e gcc -e libc6-dev | paste -sd ,)

rm -rf "$folder"
mkdir -p "$folder"
tar -xf "$tarball" -C "$folder"
mv "$tree/packaging/debian" "$tree/debian"
sed -i -e "s/@MAINTAINER@/$maintainer/" -e "s/@BUILD_DEPENDS@/$build_depends/" "$tree/debian/control"
cat >"$tree/debian/changelog" <<END
perf2db ($version) bookworm; urgency=medium

  * Release $version. CHANGELOG.md lists the changes.

 -- $maintainer  $(git log -1 --format=%cD)
END
cd "$tree"
env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --no-sign
