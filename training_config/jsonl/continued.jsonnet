// Goes on from an archive of the recommended model. The new archive stands alone.
local experiment = import '../lib/experiment.libsonnet';
experiment(
  data='jsonl',
  encoder='cross-encoder/nli-deberta-v3-xsmall',
  variant='best',
  lr=1.5e-5,
  batch_size=8,
  start_from='runs/demo/model/model.tar.gz',
)
