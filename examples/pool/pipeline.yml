# Builds throw-away environments ahead of need. A test run claims one from the
# pool and destroys it afterwards, whatever the result.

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
      paths: [examples/pool]

  # No env_name: each put says which environment it means.
  - name: environment
    type: terraform
    source:
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: pool.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true

  # A git repository with the folders environments/claimed and environments/unclaimed.
  - name: pool
    type: pool
    source:
      uri: ((pool_uri))
      branch: main
      pool: environments
      private_key: ((pool_private_key))

jobs:
  - name: add-environment
    plan:
      - get: repo
        trigger: true
      # The name comes first, so that the clean-up has it however the put ends.
      # With generate_random_name, a put that fails hands no name to later steps.
      - task: choose-name
        config:
          platform: linux
          image_resource: &image
            type: registry-image
            source:
              repository: ((terraform_resource_image))
              tag: ((terraform_resource_tag))
          outputs:
            - name: chosen
          run:
            path: sh
            args: [-ec, 'echo "test-$(cut -c 25- /proc/sys/kernel/random/uuid)" > chosen/name']
      - do:
          - put: environment
            timeout: 1h
            params:
              terraform_source: repo/examples/pool
              env_name_file: chosen/name
          # Commits the files name and metadata. The second holds every output,
          # sensitive ones too, so keep the pool's repository private.
          - put: pool
            timeout: 10m
            no_get: true
            params:
              add: environment
        # Until the environment is in the pool, nothing else knows of it.
        on_failure: &clean-up
          put: environment
          params:
            action: destroy
            terraform_source: repo/examples/pool
            env_name_file: chosen/name
        on_error: *clean-up
        on_abort: *clean-up

  - name: test
    plan:
      - get: repo
        passed: [add-environment]
        trigger: true
      - put: pool
        timeout: 1h
        params:
          acquire: true
      - task: smoke-test
        timeout: 30m
        config:
          platform: linux
          image_resource: *image
          inputs:
            - name: pool
          run:
            path: sh
            args:
              - -ec
              - echo "Testing $(cat pool/name) at $(jq -r .url pool/metadata)"
        # If the destroy fails, the environment stays in the pool as claimed.
        ensure:
          do:
            - put: environment
              params:
                action: destroy
                terraform_source: repo/examples/pool
                env_name_file: pool/name
            - put: pool
              no_get: true
              params:
                remove: pool
