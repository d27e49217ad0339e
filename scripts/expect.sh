# shellcheck shell=bash
# Assertions for the checks that are written as scripts.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# expect PATTERN COMMAND...: the command succeeds, and a line of its output matches.
expect() {
    local output
    output=$("${@:2}") || fail "${*:2} exited with $?: $output"
    grep -qE -- "$1" <<<"$output" || fail "${*:2} did not print $1, but: $output"
}
