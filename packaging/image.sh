#!/usr/bin/env bash
# Writes an OCI image of the program and the libraries that it loads here, with no container engine.
# usage: image.sh PROGRAM FOLDER
set -euo pipefail

readonly program=$1
version=$("$program" --version | awk '{print $NF}')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
readonly root=$work/root image=$work/layout:$version
umask 022

# The providers are loaded by name, so ldd does not list them.
mapfile -t providers < <(dpkg-query -L ibverbs-providers | grep -E '/libibverbs/.*\.so$|\.driver$')
mapfile -t libraries < <(
  printf '%s\n' "$program" "${providers[@]}" | grep -v '\.driver$' | xargs ldd |
    grep -oP '(=> |^\s+)\K/\S+(?= \()' | sort -u
)
mkdir -p "$root"/{usr/bin,etc/ibmedic,var/lib/ibmedic,run/ibmedic,dev,proc,sys,tmp}
chmod 1777 "$root/tmp"
install --strip "$program" "$root/usr/bin/ibmedic"
for file in "${providers[@]}" "${libraries[@]}" /etc/ssl/certs/ca-certificates.crt; do
  # A library's version, which the agent reports, is in the name that its link leads to.
  name=$(basename "$(realpath "$file")")
  install -D -m "$(stat -L -c %a "$file")" "$file" "$root$(dirname "$file")/$name"
  [[ -e $root$file ]] || ln -s "$name" "$root$file"
  # Debian lists some files under /lib, and some under /usr/lib.
  package=$(dpkg-query -S "$file" "/usr$file" 2>/dev/null | cut -d: -f1 | head -n 1 || true)
  if [[ -n $package ]]; then
    install -D -m 644 "/usr/share/doc/$package/copyright" "$root/usr/share/doc/$package/copyright"
  fi
done
printf '%s\n' root:x:0:0::/: ibmedic:x:65532:65532::/: | sed 's|$|/nonexistent|' >"$root/etc/passwd"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"

umoci init --layout "$work/layout"
umoci new --image "$image"
umoci insert --rootless --image "$image" "$root" /
umoci config --image "$image" --config.entrypoint /usr/bin/ibmedic --config.env PATH=/usr/bin \
  --config.env SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
  --config.label org.opencontainers.image.version="$version"
umoci gc --layout "$work/layout"

mkdir -p "$2"
rm -f "$2"/*.oci.tar
tar -C "$work/layout" -cf "$2/ibmedic-$version.oci.tar" .
echo "image: $2/ibmedic-$version.oci.tar"
