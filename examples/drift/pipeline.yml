# Asks every six hours whether production still matches the commit that was
# applied, and calls a webhook if not. The question changes and locks nothing.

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
      paths: [examples/drift]

  - name: every-six-hours
    type: time
    source:
      interval: 6h

  - name: production
    type: terraform
    source:
      env_name: production
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: drift.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true

jobs:
  - name: apply
    serial_groups: [production]
    plan:
      - get: repo
        trigger: true
      - put: production
        params:
          terraform_source: repo/examples/drift

  - name: drift
    serial_groups: [production]
    plan:
      - in_parallel:
          - get: every-six-hours
            trigger: true
          - get: repo
            passed: [apply]
      - put: production
        no_get: true
        params:
          action: drift
          terraform_source: repo/examples/drift
        on_failure:
          task: alert
          config:
            platform: linux
            image_resource:
              type: registry-image
              source:
                repository: ((terraform_resource_image))
                tag: ((terraform_resource_tag))
            params:
              WEBHOOK: ((alert_webhook))
            run:
              path: sh
              args:
                - -ec
                - |
                  jq -n '{text: "production has drifted, or could not be compared"}' |
                    curl -fsS -H 'Content-Type: application/json' -d @- "$WEBHOOK"
