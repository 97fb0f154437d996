#!/usr/bin/env bash
# Compares the IPU estimators with all the cases computed by PopLibs, which are kept outside the project.
set -euo pipefail
export POPLIBS_CASES=${POPLIBS_CASES:-$PWD/../shared/reference/ipu/cases}
if [ -d "$POPLIBS_CASES" ]; then
  cargo test --test poplibs -- --ignored --exact all_reference_cases_are_exact
else
  echo "ignored: set POPLIBS_CASES to a folder of PopLibs' cases to compare with them"
fi
