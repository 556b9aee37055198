#!/bin/sh
# Reruns each session in tests/, and fails with a diff if the agent now asks or says anything else.
# It needs no model and no key. To keep a good session: brainflame events last > tests/NAME.jsonl
cd "$(dirname "$0")" || exit
status=0
for session in tests/*.jsonl; do
    brainflame rerun --headless "$session" . >/dev/null || status=1
done
exit $status
