"""Prints a line for each public name in a crate's rustdoc JSON."""

import json
import sys

crate = json.load(open(sys.argv[1]))
index = crate["index"]


def lines(item, path):
    (kind, inner), = item["inner"].items()
    if kind == "use":
        target = index.get(str(inner["id"]))
        if target is None:
            yield f"{path}::{inner['name']}  re-export of {inner['source']}"
        else:
            yield from lines({**target, "name": inner["name"]}, path)
        return
    path = f"{path}::{item['name']}" if path else item["name"]
    details = f"({', '.join(name for name, _ in inner['sig']['inputs'])})" if kind == "function" else ""
    yield f"{path}{details}  {kind}{', deprecated' if item['deprecation'] else ''}"
    if not isinstance(inner, dict):
        return
    members = inner.get("items", []) + inner.get("variants", [])
    if kind == "struct" and "plain" in inner["kind"]:
        members += inner["kind"]["plain"]["fields"]
    for block in (index[str(id)]["inner"]["impl"] for id in inner.get("impls", [])):
        if block["trait"] is None:
            members += block["items"]
        elif not block["is_synthetic"] and block["blanket_impl"] is None:
            yield f"{path}  impl {block['trait']['path'].split('::')[-1]}"
    for id in members:
        yield from lines(index[str(id)], path)


names = sorted(set(lines(index[str(crate["root"])], "")))
assert len(names) > 1, "the crate has no public items"
print("\n".join(names))
