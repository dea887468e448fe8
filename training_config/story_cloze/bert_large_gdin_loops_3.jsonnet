// As in the paper, for a GPU.
local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='story_cloze', encoder='google-bert/bert-large-uncased', variant='gdin', lr=5e-6, loops=3, knowledge=sources.comet(), mixed_precision=true)
