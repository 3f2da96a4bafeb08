version: "2"
run:
  relative-path-mode: cfg
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      # Each rule says what a group of packages may import of Pannier. Tests may import anything.
      rules:
        base:
          list-mode: lax
          deny: &upward [{pkg: github.com/pannier/pannier, desc: "imports run down the table in docs/development.md"}]
          files: ["${base-path}/errcode/*.go", "${base-path}/observe/*.go", "${base-path}/internal/base/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/internal/text/bom
        backends:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/store/**", "${base-path}/internal/s3/**", "!${base-path}/store/storetest/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/store
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/internal/s3
        storage:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/internal/storage/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/store$
            - github.com/pannier/pannier/internal/storage
            - github.com/pannier/pannier/internal/text/bom
        image:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/internal/image/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/internal/image
            - github.com/pannier/pannier/internal/testing/testimage
        text:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/internal/text/**", "${base-path}/internal/modeltool/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/store$
            - github.com/pannier/pannier/internal/storage
            - github.com/pannier/pannier/internal/text
        admission:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/admission/**", "${base-path}/charset/**", "${base-path}/internal/mediatype/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/internal/image
            - github.com/pannier/pannier/internal/mediatype
            - github.com/pannier/pannier/charset
        stores:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/attachment/**", "${base-path}/spill/**", "${base-path}/lifecycle/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/store$
            - github.com/pannier/pannier/internal/storage
            - github.com/pannier/pannier/internal/text
            - github.com/pannier/pannier/internal/modeltool
            - github.com/pannier/pannier/admission
        requests:
          list-mode: lax
          deny: *upward
          files: ["${base-path}/message/**", "${base-path}/history/**", "${base-path}/query/**", "!$test"]
          allow:
            - github.com/pannier/pannier/errcode
            - github.com/pannier/pannier/observe
            - github.com/pannier/pannier/internal/base
            - github.com/pannier/pannier/internal/image
            - github.com/pannier/pannier/internal/text
            - github.com/pannier/pannier/internal/modeltool
            - github.com/pannier/pannier/store$
            - github.com/pannier/pannier/charset
            - github.com/pannier/pannier/admission
            - github.com/pannier/pannier/attachment
            - github.com/pannier/pannier/spill
            - github.com/pannier/pannier/history
        root:
          files: ["${base-path}/*.go", "!$test"]
          deny:
            - {pkg: github.com/pannier/pannier/store/, desc: not every host wants to link it}
            - {pkg: github.com/pannier/pannier/internal/s3, desc: not every host wants to link it}
            - {pkg: github.com/pannier/pannier/query, desc: not every host wants to link it}
        below-the-service:
          files: ["${base-path}/cmd/internal/mcp/**", "!$test"]
          deny:
            - {pkg: github.com/pannier/pannier/cmd/internal/service, desc: only the command may import the service}
        jq:
          files: ["$all", "!${base-path}/query/**", "!$test"]
          deny:
            - {pkg: github.com/pannier/pannier/internal/text/jq, desc: only package query may link jq}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
