#!/bin/sh
# Runs put, get and check on this module as Concourse would, with the state in
# a temporary directory. Usage: run.sh DIRECTORY_OF_CHECK_IN_AND_OUT
#
# With no engine at hand the put downloads and verifies OpenTofu, from
# ENGINE_MIRROR if that is set, into TOOLS_DIR (by default .tools, beside
# examples). If that fails in a checkout, a conda client gets it from conda-forge.
set -eu

bin=$(cd "${1:?name the directory that holds check, in and out}" && pwd)
top=$(cd "$(dirname "$0")/../.." && pwd)
tools=${TOOLS_DIR:-$top/.tools}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/build/quickstart" "$work/get"
cp "$(dirname "$0")/main.tf" "$work/build/quickstart/"

# The demo keeps to its own files.
export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE="$work/empty.tfrc" TF_RESOURCE_ENGINES_DIR="$tools/engines"
: >"$TF_CLI_CONFIG_FILE"

source='{
  "backend_type": "local",
  "backend_config": {"workspace_dir": "'$work'/states"},
  "allow_local_backend": true,
  "engine_mirror": "'${ENGINE_MIRROR:-}'",
  "env_name": "demo"
}'

put() {
  echo '$ put'
  answer=$(echo '{"source": '"$source"', "params": {"terraform_source": "quickstart", "vars": {"greeting": "Hello"}}}' |
    "$bin/out" "$work/build")
}

any() {
  for program; do
    if command -v "$program" >/dev/null; then return; fi
  done
  return 1
}

if ! put; then
  if any terraform tofu "$tools"/engines/*/*/terraform "$tools"/engines/*/*/tofu; then exit 1; fi
  if ! { any micromamba mamba conda && any go && [ -d "$top/ci/tools" ]; }; then exit 1; fi
  printf '\nNo engine could be downloaded; taking OpenTofu from conda-forge instead.\n'
  (cd "$top" && go run ./ci/tools -from conda -dir "$tools" opentofu)
  echo
  put
fi
echo "$answer"
version=$(echo "$answer" | sed 's/^{"version":\({[^}]*}\).*/\1/')

printf '\n$ get\n'
echo '{"source": '"$source"', "version": '"$version"'}' | "$bin/in" "$work/get" >/dev/null
for file in name metadata.json outputs/message outputs.env; do
  printf '%s:\n%s\n' "$file" "$(sed 's/^/  /' "$work/get/$file")"
done

printf '\n$ check\n'
echo '{"source": '"$source"'}' | "$bin/check"
