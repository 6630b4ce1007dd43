version: 2
project_name: toolweir

before:
  hooks:
    - go run ./internal/notices bin/THIRD_PARTY_NOTICES.txt

builds:
  - main: ./cmd/toolweir
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - docs/*
      - {src: bin/THIRD_PARTY_NOTICES.txt, strip_parent: true}

checksum:
  name_template: checksums.txt

release:
  draft: true
