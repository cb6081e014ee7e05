# Applies one Terragrunt unit. Terragrunt cannot stand in for the engine, so a
# task has it write out the module, its backend block and its inputs.
#
# Hooks and extra_arguments do not reach the put. Apply a unit's dependencies
# first: the output of one that was never applied is rendered as "".

resource_types:
  - name: terraform
    type: registry-image
    source:
      repository: ((terraform_resource_image))
      tag: ((terraform_resource_tag))

resources:
  - name: repo
    type: git
    source:
      uri: ((repo_uri))
      branch: main
      paths: [examples/terragrunt]

  - name: queue
    type: terraform
    source:
      env: &keys
        AWS_ACCESS_KEY_ID: ((aws_access_key))
        AWS_SECRET_ACCESS_KEY: ((aws_secret_key))

jobs:
  - name: apply
    serial: true
    plan:
      - get: repo
        trigger: true
      # Its image needs terragrunt, the engine and jq.
      - task: prepare
        config:
          platform: linux
          image_resource:
            type: registry-image
            source:
              repository: ((terragrunt_image))
              tag: ((terragrunt_tag))
          inputs:
            - name: repo
          outputs:
            - name: unit
          # Terragrunt runs init, and reads the outputs of dependencies.
          params: *keys
          run:
            path: sh
            args:
              - -ec
              - |
                unit=$PWD/unit
                export TG_TF_PATH=terraform TG_NON_INTERACTIVE=true TG_DOWNLOAD_DIR="$unit/cache"
                cd repo/examples/terragrunt/live/staging/queue
                terragrunt exec --in-download-dir -- realpath --relative-to="$unit" . > "$unit/directory"
                terragrunt render --json > "$unit/rendered.json"
                jq '.inputs // {}' "$unit/rendered.json" > "$unit/inputs.json"
      - load_var: directory
        file: unit/directory
        reveal: true
      - put: queue
        params:
          terraform_source: unit/((.:directory))
          var_files: [unit/inputs.json]
