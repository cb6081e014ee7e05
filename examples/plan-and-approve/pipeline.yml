# Plans each pull request and posts the plan as a comment. To approve it, start
# the apply job, then merge. Each new plan replaces the one before.

resource_types:
  - name: terraform
    type: registry-image
    source:
      repository: ((terraform_resource_image))

  - name: pull-request
    type: registry-image
    source:
      repository: cfcommunity/github-pr-resource

resources:
  - name: pull-request
    type: pull-request
    source:
      repository: ((github_repository))
      access_token: ((github_token))
      base_branch: main
      paths: [examples/plan-and-approve/]
      # A plan runs the pull request's code with the credentials below.
      disable_forks: true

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
  - name: plan
    serial_groups: [production]
    plan:
      - get: pull-request
        trigger: true
        version: every
      - put: production
        params:
          terraform_source: pull-request/examples/plan-and-approve
          plan_only: true
      # The get that follows every put has written plan.md.
      - put: pull-request
        no_get: true
        params:
          path: pull-request
          comment_file: production/plan.md

  - name: apply
    serial_groups: [production]
    plan:
      - in_parallel:
          - get: pull-request
            passed: [plan]
          - get: production
            passed: [plan]
      - put: production
        params:
          terraform_source: pull-request/examples/plan-and-approve
          plan_run: true
          # Apply the plan that this build fetched, and no later one.
          plan_checksum_file: production/plan_checksum
