# Runs OpenTofu, with the state encrypted. The engine and the key stand under
# source because check and get need them too, and see no module.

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
      paths: [examples/opentofu]

  - name: staging
    type: terraform
    source:
      engine: opentofu
      engine_version: "~> 1.11"
      env_name: staging
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: opentofu.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true
      env:
        TF_ENCRYPTION: |
          key_provider "pbkdf2" "main" {
            passphrase = "((state_passphrase))"
          }
          method "aes_gcm" "main" {
            keys = key_provider.pbkdf2.main
          }
          state {
            method = method.aes_gcm.main
          }

jobs:
  - name: apply
    serial: true
    plan:
      - get: repo
        trigger: true
      - put: staging
        params:
          terraform_source: repo/examples/opentofu
