name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions: {}
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
        with:
          python-version: |
            3.15
            3.14
      - name: Install actionlint
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq golang-go
          sudo env GOBIN=/usr/local/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      # GITHUB_ACTIONS skips the tests that need third-party data from outside the repository. sudo would reset PATH.
      - run: sudo --preserve-env=GITHUB_ACTIONS env "PATH=$PATH" .ci/run
