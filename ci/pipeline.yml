# Tests, builds and publishes this resource. docs/image.md lists the variables.

resources:
  - name: main
    type: git
    icon: source-branch
    source:
      uri: ((repo_uri))
      branch: main

  - name: tag
    type: git
    icon: tag
    source:
      uri: ((repo_uri))
      branch: main
      tag_regex: '^v[0-9]+\.[0-9]+\.[0-9]+$'

  - name: terraform
    type: github-release
    icon: terraform
    check_every: 1h
    source:
      owner: hashicorp
      repository: terraform
      access_token: ((github_token))

  - name: opentofu
    type: github-release
    icon: cube-outline
    check_every: 1h
    source:
      owner: opentofu
      repository: opentofu
      access_token: ((github_token))

  - name: debian
    type: registry-image
    icon: debian
    check_every: 24h
    source:
      repository: debian
      tag: trixie-slim

  - name: golang
    type: registry-image
    icon: language-go
    check_every: 24h
    source:
      repository: golang
      tag: 1.26-trixie

  - name: published-image
    type: registry-image
    icon: docker
    check_every: never
    source:
      repository: ((image_repository))
      username: ((registry_username))
      password: ((registry_password))

  - name: published-release
    type: github-release
    icon: package-variant-closed
    check_every: never
    source:
      owner: ((github_owner))
      repository: ((github_repository))
      access_token: ((github_token))

jobs:
  - name: test
    plan:
      - in_parallel:
          - get: repo
            resource: main
            trigger: true
          - get: golang
            trigger: true
      - task: test
        image: golang
        file: repo/ci/tasks/test.yml

  # The newest commit that passed, with the newest engines and Debian.
  - name: edge
    serial: true
    plan:
      - in_parallel:
          - get: repo
            resource: main
            passed: [test]
            trigger: true
          - get: golang
            passed: [test]
          # Only the version is wanted: the build downloads and verifies the engine.
          - get: terraform
            trigger: true
            params: {globs: ["*_SHA256SUMS"]}
          - get: opentofu
            trigger: true
            params: {globs: ["*_SHA256SUMS"]}
          - get: debian
            trigger: true
            params: {skip_download: true}
      - task: describe
        image: golang
        file: repo/ci/tasks/describe.yml
        params:
          SOURCE_URL: ((source_url))
      - task: build-image
        privileged: true
        file: repo/ci/tasks/build-image.yml
      - task: test-image
        privileged: true
        image: golang
        file: repo/ci/tasks/test-image.yml
      - put: published-image
        no_get: true
        params:
          image: image/image
          additional_tags: description/edge-tags

  # A release holds the engines that its Dockerfile pins, and is never built again by itself.
  - name: release
    serial: true
    plan:
      - in_parallel:
          - get: repo
            resource: tag
            trigger: true
          - get: golang
      - task: test
        image: golang
        file: repo/ci/tasks/test.yml
      - task: describe
        image: golang
        file: repo/ci/tasks/describe.yml
        params:
          SOURCE_URL: ((source_url))
      - task: dist
        image: golang
        file: repo/ci/tasks/dist.yml
      - task: build-image
        privileged: true
        file: repo/ci/tasks/build-image.yml
      - task: test-image
        privileged: true
        image: golang
        file: repo/ci/tasks/test-image.yml
      - load_var: version
        file: description/version
        reveal: true
      - put: published-image
        no_get: true
        params:
          image: image/image
          version: ((.:version))
          bump_aliases: true
      - put: published-release
        no_get: true
        params:
          name: description/version
          tag: description/version
          generate_release_notes: true
          globs: [dist/*]
