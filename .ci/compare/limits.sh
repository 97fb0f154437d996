#!/usr/bin/env bash
# Input past a limit must be refused in 2 GB of memory. The compiler is left uncapped.
set -euo pipefail
. .ci/select.sh
selected_tests --test commands --config "target.'cfg(unix)'.runner = ['prlimit', '--as=2000000000']" limits:: -- --include-ignored
