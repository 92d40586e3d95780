# Plans each pull request, deploys each merge, and checks for drift every night. docs/pipelines.md has the set-up.
name: metrostate

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read
  pull-requests: write

# Merges wait for each other, and none is cut short.
concurrency:
  group: metrostate-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  stack:
    # A pull request from a fork must not run beside the cluster's credentials.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    # The runner must reach the clusters, the DNS server and the state.
    runs-on: [self-hosted, linux]
    strategy:
      # Staging goes first, and if its deployment fails, production is left alone.
      max-parallel: 1
      fail-fast: ${{ github.event_name == 'push' }}
      matrix:
        stack: [staging, production]
    environment: ${{ matrix.stack }}
    env:
      PULUMI_STACK: ${{ matrix.stack }}
      PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
      PGPASSWORD: ${{ secrets.PGPASSWORD }}
      PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
      OWNER_KEY: ${{ secrets.OWNER_KEY }}
      OWNER_CERTIFICATE: ${{ secrets.OWNER_CERTIFICATE }}
      TSIG_NAME: ${{ vars.TSIG_NAME }}
      TSIG_SECRET: ${{ secrets.TSIG_SECRET }}
    steps:
      - uses: actions/checkout@v5

      - name: Install Pulumi
        uses: pulumi/actions@v6
        with:
          pulumi-version: 3.277.0

      - name: Install metrostate
        env:
          ARCHIVE_URL: ${{ vars.METROSTATE_ARCHIVE_URL }}
          ARCHIVE_SHA256: ${{ vars.METROSTATE_ARCHIVE_SHA256 }}
        run: |
          cd "$(mktemp -d -p "$RUNNER_TEMP")"
          curl --fail --silent --show-error --location --output metrostate.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  metrostate.tar.gz" | sha256sum --check
          tar -xzf metrostate.tar.gz
          PULUMI_HOME="$PWD/pulumi" ./metrostate install
          echo "PULUMI_HOME=$PWD/pulumi" >> "$GITHUB_ENV"
          echo "$PWD" >> "$GITHUB_PATH"

      - name: Plan
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          status=0
          metrostate plan --format markdown > "$RUNNER_TEMP/plan.md" || status=$?
          gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/plan.md"
          exit "$status"

      # This lets the update repair Kubernetes objects too. It uses the last update's addresses, which the merge may be correcting.
      - name: Refresh
        if: github.event_name == 'push'
        continue-on-error: true
        run: exec pulumi refresh --yes --skip-preview --suppress-outputs

      # With exec, cancelling the job interrupts Pulumi itself, which then saves the state.
      - name: Deploy
        if: github.event_name == 'push'
        run: exec pulumi up --yes --suppress-outputs

      - name: Check for drift
        if: github.event_name == 'schedule'
        run: metrostate plan --detailed-exitcode --format markdown >> "$GITHUB_STEP_SUMMARY"
