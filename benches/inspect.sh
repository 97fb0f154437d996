#!/usr/bin/env bash
# Times `inspect` beside the vendors' tools on shipped libraries, and measures its peak memory.
# It installs Debian's librocsparse0 (1.3 GB), and llvm-objdump writes as much again under target/.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/install.sh
. .ci/cuda.sh
debian hyperfine time llvm-22 librocsparse0
cargo build --release --bin vertexcost
vertexcost=$PWD/target/release/vertexcost

work=$(mktemp -d -p "$PWD/target")
trap 'rm -r "$work"' EXIT
cd "$work"

# Arguments: a name, a library, the command that lists its kernels without us, and its clean-up.
compare() {
  ln -sfn "$2" library
  echo "== $1: $("$vertexcost" inspect library | grep ' kernels in ')"
  hyperfine --warmup 1 --runs 5 --output pipe --prepare "$4" \
    --command-name 'inspect' "'$vertexcost' inspect library" \
    --command-name 'inspect --json' "'$vertexcost' inspect library --json" "$3"
  for format in '' --json --csv; do
    /usr/bin/time --format "inspect $format: %M KiB resident" "$vertexcost" inspect library $format >/dev/null
  done
}

compare rocSPARSE "$(dpkg --listfiles librocsparse0 | grep 'librocsparse\.so\.0$')" \
  'llvm-objdump-22 --offloading library && llvm-readelf-22 --notes library.*amdgcn*' 'rm -f library.*'
compare 'cuRAND for CUDA 13' "$CUDA13/lib/libcurand.so.10" 'cuobjdump -res-usage library' true
compare 'cuRAND for CUDA 12' "$CUDA12/curand/lib/libcurand.so.10" 'cuobjdump -res-usage library' true
