# Artifacts expire. Each week this adds the new episodes to the previous store, and uploads it again.
# Anyone who can read the repository can download the store.
name: compile-fix collect
on:
  schedule:
    - cron: "17 3 * * 1"
permissions: {}
concurrency: compile-fix-collect
jobs:
  collect:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    env:
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      - name: Download the previous store
        run: |
          run_id=$(gh run list --repo "$GITHUB_REPOSITORY" --workflow "$GITHUB_WORKFLOW" --event schedule \
            --status success --limit 1 --json databaseId --jq '.[0].databaseId // empty')
          if [ -n "$run_id" ]; then
            gh run download "$run_id" --repo "$GITHUB_REPOSITORY" --name training-store
            tar -xf store.tar
          fi
      - name: Collect
        run: | # put in the owner, and pin a commit
          pipx run uv tool run --python 3.14 --from git+https://github.com/OWNER/compile-fix@main \
            compile-fix collect "$GITHUB_REPOSITORY" --store store
          tar -cf store.tar store
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: training-store, path: store.tar}
