#!/usr/bin/env bash
# Runs generated C programs on a painted stack and compares their use with the bounds, and
# compiles the annotation macros as C, C++ and Rust. STACK_PROGRAMS sets how many programs.
set -euo pipefail
. .ci/select.sh
. .ci/install.sh
debian gcc g++ clang-19 gcc-aarch64-linux-gnu qemu-user
selected_tests --test stack -- --ignored --nocapture
