#!/bin/bash
# Unpacks Debian's arm64 packages, with all that they need, into a folder. The system's own package
# database is not touched.
#
# usage: arm64-root.sh FOLDER PACKAGE...
set -euo pipefail

readonly root=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial" "$root"
touch "$work/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
  -o Debug::NoLocking=1 -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status"
  -o "Dir::Cache=$work" -o "Dir::Cache::Archives=$work/archives")
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends "$@"
for package in "$work"/archives/*.deb; do
  dpkg-deb --extract "$package" "$root"
done
# An absolute link would lead out of the folder.
find "$root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
