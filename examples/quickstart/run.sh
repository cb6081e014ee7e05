#!/bin/sh
# Runs put, get and check on this module as Concourse would, with the state in
# a temporary directory. Usage: run.sh DIRECTORY_OF_CHECK_IN_AND_OUT
#
# With no engine on PATH the put downloads and verifies OpenTofu, from
# ENGINE_MIRROR if that is set.
set -eu

bin=$(cd "${1:?name the directory that holds check, in and out}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/build/quickstart" "$work/get"
cp "$(dirname "$0")/main.tf" "$work/build/quickstart/"

# The demo keeps to its own files.
export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE="$work/empty.tfrc"
export TF_RESOURCE_ENGINES_DIR="${TF_RESOURCE_ENGINES_DIR:-$(dirname "$bin")/.tools/engines}"
: >"$TF_CLI_CONFIG_FILE"

source='{
  "backend_type": "local",
  "backend_config": {"workspace_dir": "'$work'/states"},
  "allow_local_backend": true,
  "engine_mirror": "'${ENGINE_MIRROR:-}'",
  "env_name": "demo"
}'

echo '$ put'
answer=$(echo '{"source": '"$source"', "params": {"terraform_source": "quickstart", "vars": {"greeting": "Hello"}}}' |
  "$bin/out" "$work/build")
echo "$answer"
version=$(echo "$answer" | sed 's/^{"version":\({[^}]*}\).*/\1/')

printf '\n$ get\n'
echo '{"source": '"$source"', "version": '"$version"'}' | "$bin/in" "$work/get" >/dev/null
for file in name metadata.json outputs/message outputs.env; do
  printf '%s:\n%s\n' "$file" "$(sed 's/^/  /' "$work/get/$file")"
done

printf '\n$ check\n'
echo '{"source": '"$source"'}' | "$bin/check"
