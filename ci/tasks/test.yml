platform: linux
inputs:
  - name: repo
caches:
  - path: cache
run:
  path: bash
  args:
    - -euc
    - |
      export GOMODCACHE=$PWD/cache/modules GOCACHE=$PWD/cache/build
      apt-get update -qq
      DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends jq postgresql
      make -C repo test
