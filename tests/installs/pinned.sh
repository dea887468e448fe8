#!/usr/bin/env bash
# Installs us into an AllenNLP project on AllenNLP's own pins, then trains and predicts there.
# Usage: tests/installs/pinned.sh PYTHON3.10
set -euo pipefail
clone="$(cd "$(dirname "$0")/../.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
export GDIN_CACHE="$work/cache" ALLENNLP_LOG_LEVEL=WARNING

"$1" -m venv env
source env/bin/activate
pip install -q --no-compile allennlp==2.10.1 allennlp-models==2.10.1 'numpy<1.24'
pip freeze | sort > before
git clone -q "$clone" source
pip install -q ./source
gdin setup
changed="$(pip freeze | sort | comm -13 - before)"
[[ -z "$changed" ]] || { echo "Installing changed: $changed" >&2; exit 1; }

python "$clone/tests/installs/on_pins.py" "$clone"
