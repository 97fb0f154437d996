#!/usr/bin/env bash
# Opens the HTML report in headless Chromium.
set -euo pipefail
. .ci/install.sh
debian chromium
cargo test --test commands -- --ignored --exact page::chromium_draws_the_page
