version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [onyl, verison] # typos that the product must catch
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: early-return
        - name: error-naming
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
    # Imports point down the list of packages in docs/architecture.md: each
    # rule below names one package and everything beneath it.
    depguard:
      rules:
        terraform-exec:
          files: ["!**/pkg/internal/engine/**"]
          deny: [{pkg: github.com/hashicorp/terraform-exec, desc: only package engine drives the engine}]
        test-support:
          files: ["${config-path}/{ci,cmd,docker,internal,pkg}/**", "!$test", "!**/{plantest,testenv}/**"]
          deny:
            - {pkg: terraform-resource/internal/assert, desc: only for tests}
            - {pkg: terraform-resource/internal/testenv, desc: only for tests}
            - {pkg: terraform-resource/pkg/internal/plan/plantest, desc: only for tests}
            - {pkg: terraform-resource/test, desc: only for tests}
        # Nothing may import a new package until it has a place in the order.
        unlisted:
          list-mode: lax
          deny: [{pkg: terraform-resource/pkg/internal/, desc: add it to docs/architecture.md and .golangci.yml}]
          allow:
            - terraform-resource/pkg/internal/workdir
            - terraform-resource/pkg/internal/store
            - terraform-resource/pkg/internal/engine
            - terraform-resource/pkg/internal/direct
            - terraform-resource/pkg/internal/credentials
            - terraform-resource/pkg/internal/providers
            - terraform-resource/pkg/internal/toolchain
            - terraform-resource/pkg/internal/saved
            - terraform-resource/pkg/internal/inputs
            - terraform-resource/pkg/internal/vars
            - terraform-resource/pkg/internal/module
            - terraform-resource/pkg/internal/plan
            - terraform-resource/pkg/internal/config
            - terraform-resource/pkg/internal/state
            - terraform-resource/pkg/internal/jsonscan
            - terraform-resource/pkg/internal/secret
            - terraform-resource/pkg/internal/diagnose
            - terraform-resource/pkg/internal/buildlog
            - terraform-resource/pkg/internal/environ
            - terraform-resource/pkg/internal/concourse
        resource:
          files: ["${config-path}/{ci,docker,internal,pkg/cmd,pkg/internal}/**"]
          deny: [{pkg: terraform-resource/pkg/resource, desc: imports point down}]
        workdir:
          files: ["**/pkg/internal/{store,engine,direct,credentials,providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/workdir, desc: imports point down}]
        store:
          files: ["**/pkg/internal/{engine,direct,credentials,providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/store, desc: imports point down}]
        store-itself:
          files: ["**/pkg/internal/store/*/**"]
          deny: [{pkg: terraform-resource/pkg/internal/store$, desc: imports point down}]
        store-backend:
          files: ["**/pkg/internal/store/bucket/**"]
          deny: [{pkg: terraform-resource/pkg/internal/store/backend, desc: imports point down}]
        engine:
          files: ["**/pkg/internal/{direct,credentials,providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/engine, desc: imports point down}]
        direct:
          files: ["**/pkg/internal/{credentials,providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/direct, desc: imports point down}]
        credentials:
          files: ["**/pkg/internal/{providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/credentials, desc: imports point down}]
        providers:
          files: ["**/pkg/internal/{toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/providers, desc: imports point down}]
        toolchain:
          files: ["**/pkg/internal/{saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/toolchain, desc: imports point down}]
        saved:
          files: ["**/pkg/internal/{inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/saved, desc: imports point down}]
        inputs:
          files: ["**/pkg/internal/{vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/inputs, desc: imports point down}]
        vars:
          files: ["**/pkg/internal/{module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/vars, desc: imports point down}]
        module:
          files: ["**/pkg/internal/{plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/module, desc: imports point down}]
        plan:
          files: ["**/pkg/internal/{config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/plan, desc: imports point down}]
        config:
          files: ["**/pkg/internal/{state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/config, desc: imports point down}]
        state:
          files: ["**/pkg/internal/{jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/state, desc: imports point down}]
        jsonscan:
          files: ["**/pkg/internal/{secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/jsonscan, desc: imports point down}]
        secret:
          files: ["**/pkg/internal/{diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/secret, desc: imports point down}]
        diagnose:
          files: ["**/pkg/internal/{buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/diagnose, desc: imports point down}]
        buildlog:
          files: ["**/pkg/internal/{environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/buildlog, desc: imports point down}]
        environ:
          files: ["**/pkg/internal/{concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/environ, desc: imports point down}]
        helpers:
          files: ["${config-path}/internal/{files,fspath,httpclient,lazy,shell}/**", "!$test"]
          list-mode: strict
          allow: [$gostd, terraform-resource/internal/lazy, golang.org/x/]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
