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
          files: ["**/pkg/**", "**/cmd/**", "!$test", "!**/plantest/**"]
          deny:
            - {pkg: terraform-resource/internal/assert, desc: only for tests}
            - {pkg: terraform-resource/internal/testenv, desc: only for tests}
            - {pkg: terraform-resource/test, desc: only for tests}
        resource:
          files: ["**/pkg/internal/**"]
          deny: [{pkg: terraform-resource/pkg/resource, desc: imports point down}]
        workdir:
          files: ["**/pkg/internal/{store,engine,direct,credentials,providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/workdir, desc: imports point down}]
        store:
          files: ["**/pkg/internal/{engine,direct,credentials,providers,toolchain,saved,inputs,vars,module,plan,config,state,jsonscan,secret,diagnose,buildlog,environ,concourse}/**"]
          deny: [{pkg: terraform-resource/pkg/internal/store, desc: imports point down}]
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
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
