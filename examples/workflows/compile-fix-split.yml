# The job that builds cannot write, and the job that writes builds nothing and has no model key.
name: compile-fix
on: # zizmor: ignore[dangerous-triggers] the code is built in a sandbox, by a job that cannot write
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
      contents: read
      pull-requests: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: OWNER/compile-fix@main # zizmor: ignore[unpinned-uses] put in the owner, and pin a commit
        with:
          mode: repair
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }} # optional
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        id: upload
        if: always()
        with: {name: compile-fix-store, path: compile-fix-store, if-no-files-found: ignore}
  publish:
    needs: repair
    if: ${{ !cancelled() && needs.repair.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: write
      pull-requests: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        if: needs.repair.outputs.artifact
        with: {name: compile-fix-store, path: compile-fix-store}
      - uses: OWNER/compile-fix@main # zizmor: ignore[unpinned-uses] put in the owner, and pin a commit
        with:
          mode: publish
      # Once more, now that the episode names its pull request.
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: needs.repair.outputs.artifact
        with: {name: compile-fix-store, path: compile-fix-store, overwrite: true}
