version: "2"

run:
  timeout: 20m
  build-tags: [programs, browser]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      ignore-rules: [creater] # a field of the API server's
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    # The import rules of docs/architecture.md. They hold for tests too.
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**"]
          deny:
            - { pkg: github.com/azsim/azsim/fakearm, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/harness, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/controllers, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/scenarios, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/cmd, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/examples, desc: imports run downward }
        fakearm:
          files: ["${base-path}/fakearm/**"]
          deny:
            - { pkg: github.com/azsim/azsim/harness, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/controllers, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/scenarios, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/cmd, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/examples, desc: imports run downward }
            - { pkg: k8s.io, desc: fakearm knows nothing of Kubernetes }
            - { pkg: sigs.k8s.io, desc: fakearm knows nothing of Kubernetes }
        harness:
          files: ["${base-path}/harness/**"]
          deny:
            - { pkg: github.com/azsim/azsim/controllers, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/scenarios, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/cmd, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/examples, desc: imports run downward }
            - { pkg: sigs.k8s.io/cluster-api, desc: the harness knows nothing of Cluster API }
        controllers:
          files: ["${base-path}/controllers/**"]
          deny:
            - { pkg: github.com/azsim/azsim/scenarios, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/cmd, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/examples, desc: imports run downward }
        controllers-without-help:
          files: ["${base-path}/controllers/**", "!$test"]
          deny:
            - { pkg: github.com/azsim/azsim/fakearm, desc: controllers get no help from the simulator }
            - { pkg: github.com/azsim/azsim/harness, desc: controllers get no help from the simulator }
        scenarios:
          files: ["${base-path}/scenarios/**"]
          deny:
            - { pkg: github.com/azsim/azsim/cmd, desc: imports run downward }
            - { pkg: github.com/azsim/azsim/examples, desc: imports run downward }
  exclusions:
    generated: lax
    rules:
      # Upstream's manifests and the provider's kinds are still written in v1beta1.
      - linters: [staticcheck]
        text: "SA1019: .*cluster-api/api/.*/v1beta1.? is deprecated"

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
