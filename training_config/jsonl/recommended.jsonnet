local experiment = import '../lib/experiment.libsonnet';
experiment(data='jsonl', encoder='cross-encoder/nli-deberta-v3-xsmall', variant='best', lr=1.5e-5, batch_size=8)
