#!/usr/bin/env bash
# Predicts on a large JSONL file in shards. Run it again after a stop, and it skips what is done.
# Usage: predict_in_shards.sh ARCHIVE IN.jsonl OUT.jsonl [OPTIONS FOR allennlp predict]
# JOBS shards go at once, each of LINES_IN_A_SHARD records.
set -euo pipefail
archive="$1" source="$2" output="$3"
shift 3
lines="${LINES_IN_A_SHARD:-20000}"
# Another model, input or option gets shards of its own, so that old answers are never reused.
key="$({ cat -- "$archive" "$source"; echo "$lines" "$@"; } | cksum | tr ' ' -)"
shards="$output.shards-$key"

if [[ ! -e "$shards/split" ]]; then
  mkdir -p -- "$shards/in" "$shards/out"
  split -a 4 -l "$lines" -- "$source" "$shards/in/"
  touch -- "$shards/split"
fi

# A shard's output takes its name only when it is complete.
for name in $(ls -- "$shards/in"); do
  [[ -e "$shards/out/$name.jsonl" ]] || echo "$name"
done | xargs -P "${JOBS:-1}" -I SHARD_NAME allennlp predict "$archive" "$shards/in/SHARD_NAME" \
  --output-file "$shards/out/SHARD_NAME.jsonl" --batch-size 64 --silent "$@"

cat -- "$shards"/out/*.jsonl > "$shards/all"
mv -- "$shards/all" "$output"
rm -r -- "$shards"
