# Applies the one plan that it was set for. pipeline.yml sets an instance of this for each plan.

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
    version:
      ref: ((commit))

  - name: production
    type: terraform
    source:
      env_name: production
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: plan-and-approve.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true
      plan_encryption_key: ((plan_passphrase))

jobs:
  - name: apply
    serial: true
    plan:
      - get: repo
      - task: write-checksum
        config:
          platform: linux
          image_resource:
            type: registry-image
            source:
              repository: ((terraform_resource_image))
              tag: ((terraform_resource_tag))
          outputs:
            - name: approved
          params:
            CHECKSUM: ((checksum))
          run:
            path: sh
            args: [-ec, 'echo "$CHECKSUM" > approved/plan_checksum']
      - put: production
        params:
          terraform_source: repo/examples/plan-and-approve
          plan_run: true
          # If another plan has replaced this one, nothing is applied.
          plan_checksum_file: approved/plan_checksum
