#!/usr/bin/env bash
# Compares the public API with its listing in snapshots/api/. With --accept, rewrites the listing.
set -euo pipefail
# rustdoc's JSON is not stable yet. Its own folder keeps that from rebuilding the main one.
export RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS='-Z unstable-options --output-format json'
cargo doc --quiet --no-deps --lib --target-dir target/api --package vertexcost --package vertexcost-estimators

for crate in vertexcost vertexcost_estimators; do
  python3 .ci/public_api.py "target/api/doc/$crate.json" > "target/api/$crate.txt"
  [ "${1:-}" != --accept ] || cp "target/api/$crate.txt" snapshots/api/
  diff -u "snapshots/api/$crate.txt" "target/api/$crate.txt" || {
    echo "error: the public API changed; if that is meant, run $0 --accept" >&2
    exit 1
  }
done
