#!/usr/bin/env bash
# Nothing that the last release offered has been removed or changed.
set -euo pipefail
. .ci/release.sh
version=0.51.0

tool=target/tools/bin/cargo-semver-checks
# It runs for seconds and takes minutes to optimise, so it is built without.
[ "$($tool --version 2>/dev/null)" = "cargo-semver-checks $version" ] ||
  cargo install --quiet --locked --debug --config profile.dev.debug=false --force \
    --root target/tools --version $version cargo-semver-checks

# A minor release may only add. Left to itself, the tool lets a 0.x version break anything.
$tool semver-checks --baseline-rev $release --release-type minor --default-features \
  --package vertexcost --package vertexcost-estimators
