# Tests the worker's architecture of the very image that will be published.
platform: linux
inputs:
  - name: repo
  - name: image
caches:
  - path: cache
params:
  # Inside a container, neither overlay mounts nor cgroups can be relied on.
  STORAGE_DRIVER: vfs
  BUILDAH_ISOLATION: chroot
run:
  path: bash
  args:
    - -euc
    - |
      export GOMODCACHE=$PWD/cache/modules GOCACHE=$PWD/cache/build
      apt-get update -qq
      DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends buildah
      id=$(buildah pull --quiet oci:image/image)
      make -C repo image-test-only IMAGE="$id" IMAGE_ROUTE=buildah
