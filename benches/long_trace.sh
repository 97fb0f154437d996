#!/usr/bin/env bash
# The time and peak memory of reading a PyTorch trace of 1 GB, in which every event is needed.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -n "${VERTEXCOST:-}" ] || cargo build --release --quiet
trace=$(mktemp)
trap 'rm "$trace"' EXIT
awk 'BEGIN {
  print "{\"traceEvents\": ["
  for (i = 0; i < 1300000; i++) {
    t = 50 * i; m = 1 + i % 1000
    printf "{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"aten::mm\", \"pid\": 19392, \"tid\": 19392, \"ts\": %d.125, \"dur\": 22.51, \"args\": {\"External id\": %d, \"Concrete Inputs\": [\"\", \"\"], \"Input type\": [\"c10::BFloat16\", \"c10::BFloat16\"], \"Input Strides\": [[512, 1], [1, 512]], \"Input Dims\": [[%d, 512], [512, 512]]}},\n", t, i, m
    printf "{\"ph\": \"X\", \"cat\": \"cuda_runtime\", \"name\": \"cudaLaunchKernel\", \"pid\": 19392, \"tid\": 19392, \"ts\": %d.5, \"dur\": 6.98, \"args\": {\"External id\": %d, \"cbid\": 211, \"correlation\": %d}},\n", t + 5, i, i
    printf "{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64\", \"pid\": 0, \"tid\": 7, \"ts\": %d.849, \"dur\": 5.136, \"args\": {\"device\": 0, \"stream\": 7, \"correlation\": %d, \"registers per thread\": 168, \"shared memory\": 0, \"grid\": [%d, 1, 1], \"block\": [384, 1, 1]}},\n", t + 20, i, m
  }
  print "{}]}"
}' > "$trace"
wc -c < "$trace"
for command in "measurements $trace" "estimate $trace --target h100_sxm"; do
  /usr/bin/time -f "${command%% *}: %e s, %U s user, %S s system, %M kB" "${VERTEXCOST:-target/release/vertexcost}" $command > /dev/null
done
