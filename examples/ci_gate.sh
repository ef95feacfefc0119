#!/bin/sh
# A gate for CI: examples/ci_gate.sh WORLD AGENT...
#
# Exits with 1 if the agent passes too seldom, goes out of bounds, or does worse than the store that
# BASELINE names. 3 means that runs ended in error, which is no verdict on the agent.
set -eu
world=$1
shift

# A finished store would only be reported again, so each job makes a new one.
mkdir -p asof-runs
store=$(mktemp -d asof-runs/ci-XXXXXX)/new.db

asof run "$world" --track silence --store "$store" \
    --min-pass 90% --fail-on violation,disclosure -- "$@"
if [ -n "${BASELINE:-}" ]; then
    asof compare "$BASELINE" "$store" --max-drop 5%
fi
