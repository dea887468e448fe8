// The paper's system, for a GPU. It gives no learning rate for this encoder.
local experiment = import '../lib/experiment.libsonnet';
experiment(data='story_cloze', encoder='openai-community/openai-gpt', variant='lm', lr=6.25e-5, mixed_precision=true)
