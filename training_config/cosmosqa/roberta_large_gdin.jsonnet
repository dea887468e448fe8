// The paper's system, for a GPU. It gives no learning rate for this encoder.
local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='cosmosqa', encoder='FacebookAI/roberta-large', variant='gdin', lr=1e-5, batch_size=2, knowledge=sources.comet(), mixed_precision=true)
+ { trainer+: { num_gradient_accumulation_steps: 8 } }
