# Builds throw-away environments ahead of need. A test run claims one from the
# pool and destroys it afterwards, whatever the result.

resource_types:
  - name: terraform
    type: registry-image
    source:
      repository: ((terraform_resource_image))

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
      - put: environment
        params:
          terraform_source: repo/examples/pool
          generate_random_name: true
          delete_on_failure: true
      # Commits the files name and metadata. The second holds every output,
      # sensitive ones too, so keep the pool's repository private.
      - put: pool
        no_get: true
        params:
          add: environment

  - name: test
    plan:
      - get: repo
        passed: [add-environment]
        trigger: true
      - put: pool
        params:
          acquire: true
      - task: smoke-test
        config:
          platform: linux
          image_resource:
            type: registry-image
            source:
              repository: ((terraform_resource_image))
          inputs:
            - name: pool
          run:
            path: sh
            args:
              - -ec
              - echo "Testing $(cat pool/name) at $(jq -r .url pool/metadata)"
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
