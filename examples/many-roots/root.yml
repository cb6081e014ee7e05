# Takes one root through dev and staging on each commit that touches it. Production takes a click.
resource_types:
  - name: terraform
    type: registry-image
    source: {repository: ((terraform_resource_image)), tag: ((terraform_resource_tag))}

resources:
  - name: repo
    type: git
    source:
      uri: ((repo_uri))
      branch: main
      paths: [examples/many-roots/roots/((root)), examples/many-roots/environments]
  # Each environment has a bucket of its own and no workspaces, so its name is only a label.
  - name: dev
    type: terraform
    source:
      env_name: dev
      workspace: default
      env: &keys {AWS_ACCESS_KEY_ID: ((aws_access_key)), AWS_SECRET_ACCESS_KEY: ((aws_secret_key))}
  - {name: staging, type: terraform, source: {env_name: staging, workspace: default, env: *keys}}
  - {name: production, type: terraform, source: {env_name: production, workspace: default, env: *keys}}

jobs:
  - name: dev
    serial: true
    plan:
      - {get: repo, trigger: true}
      - put: dev
        params:
          terraform_source: repo/examples/many-roots/roots/((root))
          backend_config_files: [repo/examples/many-roots/environments/dev.tfbackend]
  - name: staging
    serial: true
    plan:
      - {get: repo, passed: [dev], trigger: true}
      - put: staging
        params:
          terraform_source: repo/examples/many-roots/roots/((root))
          backend_config_files: [repo/examples/many-roots/environments/staging.tfbackend]
  - name: production
    serial: true
    plan:
      - {get: repo, passed: [staging]}
      - put: production
        params:
          terraform_source: repo/examples/many-roots/roots/((root))
          backend_config_files: [repo/examples/many-roots/environments/production.tfbackend]
