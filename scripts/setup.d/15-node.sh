# shellcheck shell=bash
# Fetches a recent Node now, so that no test waits for it.
! ${NEEDS_GUESTS:-true} || scripts/node --version >/dev/null
