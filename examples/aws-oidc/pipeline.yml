# Plans and applies with no stored key. Concourse signs a token for each step,
# and AWS exchanges it for a role that has a policy like trust-policy.json.
#
# A person starts both jobs, so that no commit replaces the plan while it is read.
# The apply takes the newest plan; ../plan-and-approve ties it to the one that was read.
# The apply has a token of its own, and may come long after the plan's has expired.

var_sources:
  - name: idtoken
    type: idtoken
    config:
      audience: [sts.amazonaws.com]
      # Longer than your longest apply.
      expires_in: 2h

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
      paths: [examples/aws-oidc]

  # The token must not stand here: each new one would wipe the resource's versions.
  - name: production
    type: terraform
    source:
      env_name: production
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: aws-oidc.tfstate
        region: ((aws_region))
        use_lockfile: true
      oidc:
        aws_role_arn: ((aws_role_arn))

jobs:
  - name: plan
    serial_groups: [production]
    plan:
      - get: repo
      - put: production
        params:
          terraform_source: repo/examples/aws-oidc
          plan_only: true
          oidc: &token
            token: ((idtoken:token))
        get_params:
          oidc: *token

  - name: apply
    serial_groups: [production]
    plan:
      - in_parallel:
          - get: repo
            passed: [plan]
          - get: production
            passed: [plan]
            params:
              oidc: *token
      - put: production
        params:
          terraform_source: repo/examples/aws-oidc
          plan_run: true
          plan_checksum_file: production/plan_checksum
          oidc: *token
        get_params:
          oidc: *token
