#!/usr/bin/env bash
# Called as check, in or out, runs that program in a new container of $IMAGE, as
# Concourse does. Called by its own name, runs its arguments there.
# SIGTERM reaches the program alone, as under containerd.
set -euo pipefail

testdata=$(dirname "$(readlink -f "$0")")
control=$(mktemp -d)
container=
trap '[ -z "$container" ] || buildah rm "$container" >/dev/null; rm -rf "$control"' EXIT
trap 'touch "$control/abort"' TERM

options=(--network host --volume "$control:/control" --volume "$testdata:/testdata:ro" --volume "$PROVIDERS:/providers:ro"
  --env AWS_EC2_METADATA_DISABLED=true --env NO_COLOR=1
  --env "HTTP_PROXY=${STEP_PROXY:-}" --env "HTTPS_PROXY=${STEP_PROXY:-}" --env "NO_PROXY=127.0.0.1,localhost")
case ${0##*/} in
check) set -- /opt/resource/check ;;
in | out)
  options+=(--volume "$1:/tmp/build/step")
  set -- "/opt/resource/${0##*/}" /tmp/build/step
  ;;
esac

if [ "$IMAGE_ROUTE" = docker ]; then
  run=(docker run --rm --interactive --pull never "${options[@]}" "$IMAGE")
else
  container=$(buildah from --pull-never "$IMAGE")
  [ "$IMAGE_ROUTE" != local ] || options+=(--runtime runc)
  run=(buildah run "${options[@]}" "$container" --)
fi
"${run[@]}" sh /testdata/init.sh "$@" <&0 &
# A signal ends the first wait early.
wait $! || wait $!
exit "$(cat "$control/status")"
