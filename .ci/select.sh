# Sourced by the checks that pick tests by name.

# Runs `cargo test` with the given arguments, and fails unless some test passed: a filter that a
# rename has left behind selects nothing, which Cargo counts as success.
selected_tests() {
  local log status=0
  log=$(mktemp)
  cargo test "$@" | tee "$log" || status=$?
  if [ $status = 0 ] && ! grep -q '^test result: ok\. [1-9]' "$log"; then
    echo "error: \`cargo test $*\` ran no test" >&2
    status=1
  fi
  rm "$log"
  return $status
}
