#!/usr/bin/env bash
# An independent validator accepts our files under our schemas, and refuses mistakes.
set -euo pipefail
. .ci/install.sh
debian python3-venv
[ -x target/jsonschema/bin/pip ] || python3 -m venv target/jsonschema
target/jsonschema/bin/pip install --quiet --disable-pip-version-check 'jsonschema>=4,<5'
cargo build --quiet
target/jsonschema/bin/python - <<'PYTHON'
import json, pathlib, subprocess, tomllib
from jsonschema import Draft7Validator

def vertexcost(*arguments):
    return json.loads(subprocess.check_output(["target/debug/vertexcost", *arguments]))

files = {"graph": [], "target": [], "sample": []}
for path in [*pathlib.Path("examples").glob("*.toml"), *pathlib.Path("tests/stored").glob("[gt]*.toml")]:
    file = tomllib.loads(path.read_text())
    files["graph" if "compute_sets" in file else "target"].append(file)
files["target"] += [vertexcost("targets", name, "--json") for name in ["ipu-mk1", "ipu-mk21", "h100_sxm", "mi210"]]
for path in [*pathlib.Path("examples").glob("*.jsonl"), *pathlib.Path("tests/stored").glob("samples*.jsonl")]:
    files["sample"] += map(json.loads, path.read_text().splitlines())

mistakes = {
    "graph": [{"compute_set": []}, {"target": 2}, {"program": [{"repaet": 2}]}],
    "target": [{"tile": 4}, {"tiles": 0}, {"kind": "fpga"}],
    "sample": [{"cycle": 4}, {"fields": {"in": {"size": -1}}}, {"launch": {"grid": 1}}],
}
for kind, good in files.items():
    schema = vertexcost("schema", kind)
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    for file in good:
        validator.validate(file)
    for mistake in mistakes[kind]:
        assert not validator.is_valid(good[0] | mistake), mistake
    print(f"{kind}: {len(good)} files are valid, and {len(mistakes[kind])} mistakes are not")
PYTHON
