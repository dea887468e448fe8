// As in the paper, for a GPU.
local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='story_cloze', encoder='google-bert/bert-large-uncased', variant='plane', lr=5e-6, knowledge=sources.comet(), mixed_precision=true)
