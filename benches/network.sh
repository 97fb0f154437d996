#!/usr/bin/env bash
# Times `estimate` of an ONNX file with fixed shapes, beside onnx-tool counting it, and measures
# its peak memory.
set -euo pipefail
file=$(realpath "${1:?usage: benches/network.sh FILE.onnx}")
cd "$(dirname "$0")/.."
. .ci/install.sh
debian hyperfine time python3-venv
[ -x target/onnx-tool/bin/pip ] || python3 -m venv target/onnx-tool
target/onnx-tool/bin/pip install --quiet --disable-pip-version-check onnx-tool==1.0.1
cargo build --release --bin vertexcost

ln -sfn "$file" target/network.onnx
cat > target/count.py <<'PYTHON'
import onnx, onnx_tool
graph = onnx_tool.Model(onnx.load("target/network.onnx", load_external_data=False)).graph
graph.shape_infer()
graph.profile()
PYTHON
estimate='target/release/vertexcost estimate target/network.onnx --type half --target'
hyperfine -N --warmup 1 --runs 5 "$estimate h100_sxm" "$estimate ipu-mk2" 'target/onnx-tool/bin/python target/count.py'
for target in h100_sxm ipu-mk2; do
  /usr/bin/time -f "$target: %M kB" $estimate $target >/dev/null
done
