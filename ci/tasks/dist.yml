# Writes the release archives, and runs the quickstart from the native one.
platform: linux
inputs:
  - name: repo
outputs:
  - name: dist
caches:
  - path: cache
run:
  path: bash
  args:
    - -euc
    - |
      export GOMODCACHE=$PWD/cache/modules GOCACHE=$PWD/cache/build
      make -C repo dist
      cp repo/dist/* dist/
      (cd dist && sha256sum --check SHA256SUMS)
      mkdir unpacked
      tar -xzf dist/*_linux_"$(go env GOARCH)".tar.gz -C unpacked --strip-components 1
      unpacked/examples/quickstart/run.sh unpacked/bin
