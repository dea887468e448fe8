// As in the paper, for a GPU.
local experiment = import '../lib/experiment.libsonnet';
experiment(data='cosmosqa', encoder='albert/albert-xxlarge-v2', variant='lm', lr=1e-5, batch_size=2, mixed_precision=true)
+ { trainer+: { num_gradient_accumulation_steps: 8 } }
