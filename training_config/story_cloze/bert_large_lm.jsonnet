// As in the paper, for a GPU.
local experiment = import '../lib/experiment.libsonnet';
experiment(data='story_cloze', encoder='google-bert/bert-large-uncased', variant='lm', lr=5e-6, mixed_precision=true)
