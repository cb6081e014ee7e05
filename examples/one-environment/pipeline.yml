# Applies every commit to one environment. Destroying it takes a click.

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
      paths: [examples/one-environment]

  - name: staging
    type: terraform
    source:
      env_name: staging
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: one-environment.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true
      vars:
        database_password: ((database_password))

jobs:
  - name: apply
    serial_groups: [staging]
    plan:
      - get: repo
        trigger: true
      - put: staging
        params:
          terraform_source: repo/examples/one-environment
          var_files: [repo/examples/one-environment/staging.yml]
          # Fail rather than delete or replace this.
          protect: [terraform_data.database]

  - name: destroy
    serial_groups: [staging]
    plan:
      - get: repo
        passed: [apply]
      - put: staging
        params:
          action: destroy
          terraform_source: repo/examples/one-environment
          var_files: [repo/examples/one-environment/staging.yml]
