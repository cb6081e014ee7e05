# Saves a plan for each pull request and posts it as a comment. A merge is
# applied only if its changes are exactly those of a saved plan, so the first
# apply, too, needs a pull request. The image needs conftest: see Dockerfile.
# ../README.md says what to do when a pull request gets no plan or a merge is refused.

resource_types:
  - name: terraform
    type: registry-image
    source:
      repository: ((terraform_resource_image))
      tag: ((terraform_resource_tag))

  - name: pull-request
    type: registry-image
    source:
      repository: cfcommunity/github-pr-resource
      tag: ((github_pr_resource_tag))

resources:
  - name: pull-request
    type: pull-request
    source:
      repository: ((github_repository))
      access_token: ((github_token))
      base_branch: main
      paths: [examples/pull-requests/]
      # A plan runs the pull request's code with the credentials below.
      disable_forks: true

  - name: main
    type: git
    source:
      uri: ((repo_uri))
      branch: main
      paths: [examples/pull-requests]

  - name: production
    type: terraform
    source: &production
      env_name: production
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: pull-requests.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true
      plan_encryption_key: ((plan_passphrase))

  # The same environment again. Each plan is a version, and on a resource of
  # their own the plans start no job that follows `production`.
  - name: production-plans
    type: terraform
    check_every: never
    source: *production

jobs:
  - name: plan
    # So that the plan of an older push cannot replace that of a newer one.
    serial: true
    plan:
      - in_parallel:
          - get: pull-request
            trigger: true
            version: every
          - get: main
      - put: production-plans
        params:
          terraform_source: pull-request/examples/pull-requests
          plan_only: true
          plan_name_file: pull-request/.git/resource/pr
          # From main, so that a pull request cannot change the rules that judge it.
          plan_checks: &policy
            - name: policy
              run: [conftest, test, --all-namespaces, --policy, main/examples/pull-requests/policy, "-"]
        on_failure:
          put: pull-request
          no_get: true
          params:
            path: pull-request
            status: failure
      # The get that follows every put has written plan.md. The pull-request resource
      # posts ${name} as $name, so read the build's log where that matters.
      - put: pull-request
        no_get: true
        params:
          path: pull-request
          status: success
          comment_file: production-plans/plan.md

  - name: apply
    serial: true
    plan:
      # One build for each merge, since no review covers two merges together.
      - get: main
        trigger: true
        version: every
      - put: production
        params:
          terraform_source: main/examples/pull-requests
          require_plan: true
          plan_checks: *policy
