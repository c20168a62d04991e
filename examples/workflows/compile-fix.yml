name: compile-fix
on: # zizmor: ignore[dangerous-triggers] the code is built in a sandbox that holds no token
  workflow_run:
    workflows: ['CI'] # the workflows that build, as globs: write 'C/C\+\+ CI' for C/C++ CI
    types: [completed]
  issue_comment: {types: [created]}
  pull_request_review_comment: {types: [created]}
  workflow_dispatch: # checks the set-up
permissions: {}
jobs:
  repair:
    if: github.event.workflow_run.conclusion == 'failure' || github.event_name == 'workflow_dispatch' || startsWith(github.event.comment.body, '/compile-fix')
    runs-on: ubuntu-latest # the same as the job that builds
    concurrency: compile-fix-${{ github.event.workflow_run.head_sha || github.run_id }}-${{ github.event.workflow_run.head_branch }}-${{ github.event.workflow_run.workflow_id }}
    permissions:
      actions: read
      contents: write
      pull-requests: write
    steps:
      - uses: OWNER/compile-fix@main # zizmor: ignore[unpinned-uses] put in the owner, and pin a commit
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }} # optional
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: always()
        with: {name: compile-fix-store, path: compile-fix-store, if-no-files-found: ignore}
