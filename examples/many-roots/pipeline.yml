# Sets one instance of root.yml for each root, and archives that of a root which leaves the list.
resources:
  - name: repo
    type: git
    source: {uri: ((repo_uri)), branch: main, paths: [examples/many-roots/root.yml]}

jobs:
  - name: set-pipelines
    serial: true
    plan:
      - {get: repo, trigger: true}
      - across:
          - var: root
            values: [network, dns, identity, secrets, registry, cluster,
                     database, cache, queue, storage, monitoring, website]
        set_pipeline: roots
        file: repo/examples/many-roots/root.yml
        instance_vars: {root: ((.:root))}
        # No secrets here: these are stored in the new pipeline's text.
        vars:
          terraform_resource_image: ((terraform_resource_image))
          terraform_resource_tag: ((terraform_resource_tag))
          repo_uri: ((repo_uri))
