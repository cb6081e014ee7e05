# Applies two roots in order. Each has its own backend block, and the app reads
# the network's state through terraform_remote_state.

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
      paths: [examples/dependent-roots]

  - name: network
    type: terraform
    source:
      env:
        AWS_ACCESS_KEY_ID: ((aws_access_key))
        AWS_SECRET_ACCESS_KEY: ((aws_secret_key))

  - name: app
    type: terraform
    source:
      env:
        AWS_ACCESS_KEY_ID: ((aws_access_key))
        AWS_SECRET_ACCESS_KEY: ((aws_secret_key))

jobs:
  # One job, so that the app always reads the network of its own commit. With
  # two, the next commit's network could be applied before this commit's app.
  - name: apply
    serial: true
    plan:
      - get: repo
        trigger: true
      - put: network
        params:
          terraform_source: repo/examples/dependent-roots/network
      - put: app
        params:
          terraform_source: repo/examples/dependent-roots/app
