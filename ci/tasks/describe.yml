# Writes the version, the build arguments and the tags of an edge image.
platform: linux
inputs:
  - name: repo
  - name: terraform
    optional: true
  - name: opentofu
    optional: true
outputs:
  - name: description
params:
  SOURCE_URL:
run:
  path: bash
  args:
    - -euc
    - |
      git -C repo describe --tags --always >description/version
      {
        echo "VERSION=$(cat description/version)"
        echo "REVISION=$(git -C repo rev-parse HEAD)"
        echo "SOURCE_URL=$SOURCE_URL"
      } >description/build-args
      tag=edge
      for engine in terraform opentofu; do
        if [ -d $engine ]; then
          echo "${engine^^}_VERSIONS=$(cat $engine/version)" >>description/build-args
          tag+=-$engine-$(cat $engine/version)
        fi
      done
      echo "edge $tag" >description/edge-tags
      cat description/build-args
