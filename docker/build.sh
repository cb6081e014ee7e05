#!/usr/bin/env bash
# Builds the image for `make image`. docs/image.md lists the variables.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "Error: $*" >&2
  exit 1
}

case ${IMAGE_ROUTE:?} in
docker) build=(docker build) ;;
buildah) build=(buildah build --layers) ;;
local)
  [ -z "${PLATFORM:-}" ] || fail "IMAGE_ROUTE=local builds for this machine only; unset PLATFORM"
  docker/local-images.sh
  go mod download
  export BASE_IMAGE=${BASE_IMAGE:-localhost/terraform-resource-base} GO_IMAGE=localhost/terraform-resource-go
  [ -n "${ENGINE_MIRROR:-}" ] || export ENGINES_FROM=${ENGINES_FROM:-.tools/engines}
  mkdir -p "$(go env GOCACHE)"
  build=(buildah build --layers --runtime runc --pull-never --network host
    --volume "$(go env GOROOT):/run/go/root:ro"
    --volume "$(go env GOMODCACHE):/run/go/modules:ro"
    --volume "$(go env GOCACHE):/run/go/cache")
  ;;
*) fail "IMAGE_ROUTE must be docker, buildah or local, not $IMAGE_ROUTE" ;;
esac
command -v "${build[0]}" >/dev/null ||
  fail "${build[0]} is not installed. Start a Docker engine, install buildah, or run this as root on Debian"

# Both take the value of a bare name from the environment, so no password lands on a command line.
for name in BASE_IMAGE GO_IMAGE TERRAFORM_VERSIONS OPENTOFU_VERSIONS ENGINES_FROM ENGINE_MIRROR VERSION REVISION SOURCE_URL; do
  [ -z "${!name+set}" ] || build+=(--build-arg "$name")
done
[ -z "${ENGINE_KEY_FILE:-}" ] || build+=(--secret "id=engine_key,src=$ENGINE_KEY_FILE")
[ -z "${PLATFORM:-}" ] || build+=(--platform "$PLATFORM")

echo "Building ${IMAGE:?} (IMAGE_ROUTE=$IMAGE_ROUTE)"
"${build[@]}" --file docker/Dockerfile --tag "$IMAGE" "$@" .
