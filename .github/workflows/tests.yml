# The README's test command, on each system. The commands are read from the README, so they cannot go stale.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Allow user namespaces, which Ubuntu refuses and a test of mounts needs
        if: runner.os == 'Linux'
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the README's test command
        if: runner.os != 'Windows'
        shell: bash
        run: |
          command=$(grep -m 1 '&& .venv/bin/pytest$' README.md)
          bash -c "$command"
      - name: Run the README's test command for Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $found = Select-String -Path README.md -Pattern '\\Scripts\\pytest$' | Select-Object -First 1
          if (-not $found) { throw 'The README has no test command for Windows.' }
          Invoke-Expression $found.Line
