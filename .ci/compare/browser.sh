#!/usr/bin/env bash
# Opens the HTML report in headless Chromium.
set -euo pipefail
. .ci/select.sh
. .ci/install.sh
debian chromium
selected_tests --test commands -- --ignored --exact page::chromium_draws_the_page
