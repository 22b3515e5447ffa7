# For .github/workflows/. The runner needs no GPU: only your build tools, cuobjdump, and cubisect on its PATH.
name: Machine code, pull request

on:
  pull_request:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: cubisect-code-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    runs-on: ubuntu-latest
    container: IMAGE # Your image with the CUDA toolkit, git and cubisect.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive

      # The checkout belongs to the runner's user, and not to the container's.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"

      # If the recipe uses {gpu_arch}, add --set gpu_arch=90, or whichever cards you care about.
      - name: Compare
        shell: bash # With pipefail, so that tee does not hide the exit status.
        run: cubisect compare origin/main...HEAD --profiler code --format markdown | tee "$GITHUB_STEP_SUMMARY"
