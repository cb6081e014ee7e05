#!/usr/bin/env bash
# Makes the two images that the Dockerfile starts from, without a registry: a
# slim Debian, and the same set up for a Go toolchain that build.sh mounts.
# They are kept; remove them with `buildah rmi` to get fresh ones.
set -euo pipefail

base=localhost/terraform-resource-base
go=localhost/terraform-resource-go

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  echo "Error: IMAGE_ROUTE=local needs root and apt, for debootstrap. Use IMAGE_ROUTE=docker or buildah" >&2
  exit 1
fi

missing=()
for program in buildah runc debootstrap; do
  command -v "$program" >/dev/null || missing+=("$program")
done
[ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || missing+=(debian-archive-keyring)
if [ ${#missing[@]} -gt 0 ]; then
  echo "Installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
fi

if buildah inspect --type image "$base" &>/dev/null && buildah inspect --type image "$go" &>/dev/null; then
  exit
fi

apt_mirror() {
  # shellcheck disable=SC2016 # apt expands it
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}
mirror=${DEBIAN_MIRROR:-$(apt_mirror)}
if [ -z "$mirror" ]; then
  apt-get update -qq
  mirror=$(apt_mirror)
fi
if [ -z "$mirror" ]; then
  echo "Error: apt knows no Debian mirror here. Set DEBIAN_MIRROR to the URL of one" >&2
  exit 1
fi

work=$(mktemp -d)
container=$(buildah from scratch)
trap 'buildah rm "$container" >/dev/null; rm -rf --one-file-system "$work"' EXIT
root=$work/root
suite=$(sed -n 's/^ARG BASE_IMAGE=.*:\(.*\)-slim$/\1/p' "$(dirname "$0")/Dockerfile")

echo "Making a Debian $suite base with debootstrap; this takes a minute or two"
if ! debootstrap --variant=minbase --force-check-gpg "$suite" "$root" "${mirror%/}" >"$work/log" 2>&1; then
  tail -n 20 "$work/log" >&2
  exit 1
fi

# What debian:slim leaves out as well, now and in later installs. Licences stay.
cat >"$root/etc/dpkg/dpkg.cfg.d/slim" <<'END'
path-exclude /usr/share/doc/*
path-include /usr/share/doc/*/copyright
path-exclude /usr/share/info/*
path-exclude /usr/share/locale/*
path-exclude /usr/share/man/*
END
find "$root/usr/share/doc" -type f ! -name copyright -delete
find "$root"/usr/share/{info,locale,man} "$root"/var/{cache/apt,lib/apt/lists,log} ! -type d -delete
: >"$root/etc/resolv.conf"
: >"$root/etc/hostname"

path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
buildah add --quiet "$container" "$root" /
buildah config --env "PATH=$path" "$container"
buildah commit --quiet "$container" "$base"
buildah config --env "PATH=/run/go/root/bin:$path" --env GOMODCACHE=/run/go/modules --env GOCACHE=/run/go/cache \
  --env GOPROXY=off --env GOTOOLCHAIN=local "$container"
buildah commit --quiet "$container" "$go"
