#!/usr/bin/env bash
# Times `estimate` on JSON graphs of connected vertices: benches/json_graph.sh [VERTICES...]
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --quiet
graph=$(mktemp)
trap 'rm -f "$graph" "$graph.html"' EXIT

for vertices in ${@:-100000 1000000}; do
  awk -v n="$vertices" 'BEGIN {
    variable = "\"%s\": {\"type\": \"half\", \"size\": " 64 * n ", \"tiles\": \"linear\"}"
    printf "{\"format\": 1, \"target\": \"ipu-mk2\", \"variables\": {" variable ", " variable ", " variable "},\n", "a", "b", "c"
    print "\"compute_sets\": [{\"name\": \"add\", \"vertices\": ["
    field = "\"%s\": {\"connect\": \"%s[%d:%d]\"}"
    for (i = 0; i < n; i++) {
      j = n - 1 - i # `b` is read backwards, so it moves between tiles
      printf "{\"codelet\": \"BinaryOp1D<ADD,half>\", \"tile\": %d, \"fields\": {" field ", " field ", " field "}}%s\n", \
        i * 1472 / n, "in1", "a", 64 * i, 64 * i + 64, "in2", "b", 64 * j, 64 * j + 64, "out", "c", 64 * i, 64 * i + 64, i < n - 1 ? "," : ""
    }
    print "]}]}"
  }' >"$graph"
  /usr/bin/time -f "$vertices vertices, $(($(wc -c <"$graph") / 1000000)) MB of JSON: %e s, %M kB resident" \
    target/release/vertexcost estimate "$graph" --html "$graph.html" >/dev/null
  echo "  its page has $(wc -c <"$graph.html") bytes"
done
