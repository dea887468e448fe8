// The paper's system, for a GPU. It gives no learning rate for this encoder.
local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='story_cloze', encoder='openai-community/openai-gpt', variant='gdin', lr=6.25e-5, knowledge=sources.comet(), mixed_precision=true)
