#!/bin/sh
# Prints how this machine builds the image, from local files alone:
#   docker   a Docker engine, with base images from a registry
#   local    buildah as root, with neither an engine nor a registry
#   buildah  buildah, with base images from a registry
set -eu

has() { command -v "$1" >/dev/null; }

docker_engine() {
  has docker || return 1
  endpoint=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null)}
  case $endpoint in
  '') return 1 ;;
  unix://*) [ -S "${endpoint#unix://}" ] ;;
  esac
}

if docker_engine; then
  echo docker
elif [ "$(id -u)" = 0 ] && has apt-get; then
  echo local
else
  echo buildah
fi
