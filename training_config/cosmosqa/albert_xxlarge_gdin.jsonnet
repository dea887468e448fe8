// As in the paper, for a GPU.
local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='cosmosqa', encoder='albert/albert-xxlarge-v2', variant='gdin', lr=1e-5, batch_size=2, knowledge=sources.comet(), mixed_precision=true)
+ { trainer+: { num_gradient_accumulation_steps: 8 } }
