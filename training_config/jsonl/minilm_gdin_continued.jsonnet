// Goes on from a trained archive of the same encoder and variant. The new archive stands alone.
local experiment = import '../lib/experiment.libsonnet';
experiment(
  data='jsonl',
  encoder='sentence-transformers/all-MiniLM-L6-v2',
  variant='gdin',
  lr=5e-5,
  start_from='runs/gdin/model.tar.gz',
)
