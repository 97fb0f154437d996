#!/usr/bin/env bash
# Packages the crates, installs the command from the packages and from git, and runs the main job elsewhere.
set -euo pipefail
checkout=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

crates=$(cargo tree --package vertexcost --no-default-features --edges normal,build --prefix none | awk '{ print $1 }' | sort -u | wc -l)
echo "without default features the SDK is $crates crates, itself included"
[ "$crates" -le 20 ]

cargo package --workspace --allow-dirty
for crate in target/package/*.crate; do tar -xmf "$crate" -C "$outside"; done
cd "$outside"
mv vertexcost-[0-9]* sdk
mv vertexcost-estimators-* estimators
mv vertexcost-derive-* derive
install() { cargo install --locked --debug --target-dir "$checkout/target/new-crates" "$@"; }
siblings=(--config "patch.crates-io.vertexcost.path = '$outside/sdk'"
  --config "patch.crates-io.vertexcost-derive.path = '$outside/derive'")
# Points the package's lock file at its siblings, and keeps every other version.
cargo metadata --format-version 1 --manifest-path estimators/Cargo.toml "${siblings[@]}" >/dev/null
install --root packaged --path estimators "${siblings[@]}"
install --root from-git --git "file://$checkout" vertexcost-estimators

for root in packaged from-git; do
  "$root/bin/vertexcost" estimate sdk/examples/heat.toml | grep 'clock cycles'
done
