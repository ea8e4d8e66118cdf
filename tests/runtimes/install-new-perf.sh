#!/bin/bash
# Unpacks Debian unstable's perf, with all its libraries, into a folder. Nothing else on the machine
# changes. FOLDER/bin/perf runs it.
set -euo pipefail
folder=$(realpath -m "${1:?usage: install-new-perf.sh FOLDER}")
mkdir -p "$folder"/{bin,libexec,root,apt/lists/partial,apt/archives/partial}

# shellcheck disable=SC2016 # apt fills in the field
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" \
    > "$folder/apt/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State=$folder/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$folder/apt"
    -o Debug::NoLocking=1 -o Acquire::Languages=none)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends linux-perf
for package in "$folder"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder/root"
done
# perf puts its own folder first on the PATH, where unstable's python3 must not be.
mv "$folder/root/usr/bin/perf" "$folder/libexec"
rm -r "$folder/apt"

# The loader is given the path, since the programs that perf starts would inherit LD_LIBRARY_PATH.
libraries=$folder/root/usr/lib/$(gcc -print-multiarch)
cat > "$folder/bin/perf" <<END
#!/bin/sh
exec "$(echo "$libraries"/ld-linux*)" --library-path "$libraries" "$folder/libexec/perf" "\$@"
END
chmod +x "$folder/bin/perf"
"$folder/bin/perf" version
