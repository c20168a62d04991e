name: compile-fix
description: Turns a failed build into a pull request that is rebuilt from clean and reviewed for shortcuts.
branding:
  icon: tool
  color: green

inputs:
  github-token:
    description: Reads the run and opens the pull request. With a GitHub App's token, checks start on it at once.
    default: ${{ github.token }}
  anthropic-api-key:
    description: A key for Anthropic's API. With no key and no base URL, only the fixers make repairs.
  openai-api-key:
    description: A key for OpenAI's API, or for the server at base-url.
  model:
    description: The model that repairs, or none. The key picks the default.
  base-url:
    description: A Chat Completions server to use instead of a provider.
  judge-model:
    description: The model that reviews, if it is not the one that repairs.
  judge-base-url:
    description: The reviewing model's server, if it is not base-url.
  api:
    description: The server's API where it cannot be inferred, such as responses or chat.
  protected-paths:
    description: Globs that a patch may not change, separated by commas or newlines.
  instructions:
    description: The project's rules for the model that repairs. They cannot relax the review.
  delivery:
    description: pull-request, commit (on the pull request's branch) or suggestion (as a review).
    default: pull-request
  image:
    description: An image to build in, instead of the job's container or the runner's own toolchain.
  build:
    description: A shell command to build with, instead of the failed job's steps.
  store:
    description: The directory in the workspace that gets the trajectories and the patch.
    default: compile-fix-store
  rollouts:
    description: Further attempts at the same failure, kept in the store as training data and never published.
    default: "0"
  mode:
    description: full, dry-run, or repair and publish as two jobs.
    default: full
  max-steps:
    description: Model calls that one repair may make.
    default: "30"
  max-tokens:
    description: Tokens that one repair may use.
    default: "500000"
  max-cost:
    description: US dollars that one repair may cost.
    default: "1.0"
  timeout:
    description: Seconds that one repair may take. Unset, 30 minutes plus five times the run's longest job.
  max-repairs:
    description: Repairs that may be attempted in 24 hours.
    default: "10"
  allowed-bots:
    description: The bots whose pull requests are repaired without a command.
    default: dependabot[bot], renovate[bot]
  commit-message:
    description: The commit's first line, in which {title} is the pull request's title.
    default: "{title}"
  commit-author:
    description: The commit's author, as Name <address>. GitHub signs only commits that leave this unset.
  sign-off:
    description: Whether to add a Signed-off-by line to the commit.
    default: "false"

outputs:
  outcome:
    description: fixed, rejected, unfixed, not_reproduced, skipped or error.
  message:
    description: What happened and what to do next, in one line.
  pull-request-url:
    description: The pull request that repairs the failure, whether this run opened it or an earlier one did.
  branch:
    description: The branch that this run put the repair on.
  patch:
    description: The path of the verified patch, from the workspace.
  store:
    description: The path of the store, from the workspace.

runs:
  using: docker
  image: Dockerfile
