# Plans each commit on main. The build ends with a link to the job that applies
# that plan and no other; to approve the plan, start that job.
#
# An apply job in this pipeline would not do. Started by hand, it takes the
# newest plan, which may have arrived after the one that you read.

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
      paths: [examples/plan-and-approve]

  - name: production
    type: terraform
    source:
      env_name: production
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: plan-and-approve.tfstate
        region: ((aws_region))
        access_key: ((aws_access_key))
        secret_key: ((aws_secret_key))
        use_lockfile: true
      plan_encryption_key: ((plan_passphrase))

jobs:
  - name: plan
    serial: true
    plan:
      - get: repo
        trigger: true
      - put: production
        params:
          terraform_source: repo/examples/plan-and-approve
          plan_only: true
      - load_var: checksum
        file: production/plan_checksum
        reveal: true
      - load_var: commit
        file: repo/.git/ref
        reveal: true
      # One instance for each plan. Concourse archives that of the plan before.
      - set_pipeline: approve
        file: repo/examples/plan-and-approve/approve.yml
        instance_vars:
          checksum: ((.:checksum))
        # No secrets here: these are stored in the new pipeline's text.
        vars:
          commit: ((.:commit))
          terraform_resource_image: ((terraform_resource_image))
          terraform_resource_tag: ((terraform_resource_tag))
          repo_uri: ((repo_uri))
          state_bucket: ((state_bucket))
          aws_region: ((aws_region))
      - task: review
        config:
          platform: linux
          image_resource:
            type: registry-image
            source:
              repository: ((terraform_resource_image))
              tag: ((terraform_resource_tag))
          inputs:
            - name: production
          params:
            LINK: ((team_url))/pipelines/approve/jobs/apply?vars.checksum=%22((.:checksum))%22
          run:
            path: sh
            args: [-ec, 'cat production/plan.txt; echo; echo "To approve this plan, start $LINK"']
