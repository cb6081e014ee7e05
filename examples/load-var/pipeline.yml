# Feeds one module's outputs to another module and to a task.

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
      paths: [examples/load-var]

  - name: network
    type: terraform
    source:
      env_name: staging
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: network.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true

  - name: service
    type: terraform
    source:
      env_name: staging
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: service.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true

jobs:
  - name: network
    serial: true
    plan:
      - get: repo
        trigger: true
      - put: network
        params:
          terraform_source: repo/examples/load-var/network

  - name: service
    serial: true
    plan:
      # With `passed` on both, the commit and the outputs come from one build.
      # Without it, the new outputs would start this job on the old commit.
      - in_parallel:
          - get: repo
            passed: [network]
            trigger: true
          - get: network
            passed: [network]
            trigger: true
      # All outputs, with their types: load_var goes by the extension .json.
      - load_var: network
        file: network/metadata.json
      - put: service
        params:
          terraform_source: repo/examples/load-var/service
          vars:
            subnets: ((.:network.subnets))
      # One output, as a string. Without reveal, Concourse masks it in the log.
      - load_var: address
        file: service/outputs/address
        reveal: true
      - task: announce
        config:
          platform: linux
          image_resource:
            type: registry-image
            source:
              repository: ((terraform_resource_image))
              tag: ((terraform_resource_tag))
          params:
            ADDRESS: ((.:address))
          run:
            path: sh
            args: [-ec, 'echo "The service is at $ADDRESS"']
