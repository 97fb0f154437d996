#!/usr/bin/env bash
# The last release's tests, examples and benchmarks compile against today's crates, and the files
# that it stored, which today's tests open, have not been edited.
set -euo pipefail
. .ci/release.sh
git diff --exit-code --diff-filter=DMR $release -- tests/stored

checkout=$PWD
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git archive $release | tar -x -C "$old"
cp Cargo.lock "$old"
cd "$old"
# Each library becomes a name for today's.
for crate in vertexcost:. vertexcost-estimators:estimators; do
  name=${crate%:*} folder=${crate#*:}
  printf '//! Stands in for the release.\npub use today::*;\n' > "$folder/src/lib.rs"
  printf '\n[dependencies.today]\npackage = "%s"\npath = "%s"\n' "$name" "$checkout/$folder" >> "$folder/Cargo.toml"
done
# Deprecations are expected.
cargo check --quiet --workspace --all-targets --target-dir "$checkout/target" 2>log || { cat log >&2; exit 1; }
echo "the code of $release compiles, with $(grep -c '^warning: use of deprecated' log || true) uses of deprecated items"
