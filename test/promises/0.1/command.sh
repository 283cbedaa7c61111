#!/bin/bash
# command.sh WICK...
# Uses the subcommands, flags, outputs and exit statuses that the command had in 0.1.
set -euxo pipefail
command=("$@")
wick() { "${command[@]}" "$@"; }
exits_with() {
  local status=0
  wick "${@:2}" || status=$?
  ((status == $1))
}
has_keys() { python3 -c 'import json, sys; assert set(sys.argv[1:]) <= set(json.load(sys.stdin))' "$@"; }

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
model=test/fixtures/external_weights_portable.pte
data=(--data test/fixtures/external_weights_portable.ptd)

wick --version
wick run $model "${data[@]}" --method forward --input test/fixtures/cases/mlp_0_in0.npy --output-dir "$out" \
  --threads 2 --memory-limit 1M --limit arena_bytes=1M --profile --trace "$out/trace.json"
wick run $model "${data[@]}" --as-is --etdump "$out/run.etdp" --etdump-values all --etdump-limit 1M
wick bench $model "${data[@]}" --runs 2 --json | has_keys median_ms load_ms peak_rss_mb
wick inspect $model "${data[@]}" --threads 1 --json --memory-map "$out/map.svg" | has_keys methods
wick optimize $model "${data[@]}" -o "$out/fast.pte" --backend xnnpack --for-executorch --memory-limit 1M
wick optimize $model -o "$out/small.pte" --backend portable
wick verify test/fixtures/mlp_xnnpack.bpte --rtol 1e-3 --atol 1e-4 --as-is --etdump "$out/verify.etdp"
wick embed "$out/small.pte" "${data[@]}" -o "$out" --name small
for file in output_0.npy trace.json run.etdp run.etdp.bin map.svg fast.pte verify.etdp wick_small.h wick_small.cc; do
  [[ -s $out/$file ]]
done
exits_with 1 run $model
exits_with 2 run $model --no-such-flag
