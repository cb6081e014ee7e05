# For workers that reach nothing outside: the image, the engine, the providers
# and the state all come from servers of your own.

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
      paths: [examples/air-gapped]

  # Made on a connected machine, in the module's directory:
  #   terraform providers mirror -platform=linux_amd64 mirror
  #   tar -czf providers-1.tgz mirror
  - name: providers
    type: s3
    source:
      endpoint: ((s3_endpoint))
      use_path_style: true
      bucket: ((artifact_bucket))
      regexp: providers-(.*).tgz
      access_key_id: ((aws_access_key))
      secret_access_key: ((aws_secret_key))

  - name: production
    type: terraform
    source:
      env_name: production
      engine: terraform
      engine_version: 1.15.5
      # Asked only if the image lacks that version. The vendor's signature is still checked.
      engine_mirror: ((engine_mirror))
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: air-gapped.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true
        endpoints:
          s3: ((s3_endpoint))
        use_path_style: true
        skip_credentials_validation: true
        skip_requesting_account_id: true
        skip_metadata_api_check: true

jobs:
  - name: apply
    serial: true
    plan:
      - in_parallel:
          - get: repo
            trigger: true
          - get: providers
            params:
              unpack: true
      - put: production
        params:
          terraform_source: repo/examples/air-gapped
          # Here and not under source: Concourse mounts only the inputs that params name.
          provider_mirror: providers/mirror
