// The recommended model on a base-size encoder, for a GPU.
local experiment = import '../lib/experiment.libsonnet';
experiment(data='jsonl', encoder='cross-encoder/nli-deberta-v3-base', variant='best', lr=2e-5, batch_size=8)
