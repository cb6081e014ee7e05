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
      DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends jq postgresql nodejs npm etcd-server

      # The image has no conda, from which ci/tools would take these three. Debian has only etcd.
      mkdir -p repo/.tools/bin
      (
        cd repo/.tools/bin
        ln -s /usr/bin/etcd etcd
        url=https://dl.k8s.io/release/v1.34.3/bin/linux/$(go env GOARCH)/kube-apiserver
        curl -fsSL --retry 3 -O "$url"
        echo "$(curl -fsSL --retry 3 "$url.sha256")  kube-apiserver" | sha256sum --check
        url=https://github.com/gruntwork-io/terragrunt/releases/download/v1.0.6
        name=terragrunt_linux_$(go env GOARCH)
        curl -fsSL --retry 3 -O "$url/$name"
        curl -fsSL --retry 3 "$url/SHA256SUMS" | sha256sum --check --ignore-missing
        mv "$name" terragrunt
        chmod +x kube-apiserver terragrunt
      )

      make -C repo test-all
