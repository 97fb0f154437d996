#!/usr/bin/env bash
# Opens the HTML pages of a graph, a mesh and networks in headless Chromium.
set -euo pipefail
. .ci/select.sh
. .ci/install.sh
debian chromium
selected_tests --test commands -- --ignored page::chromium_draws
