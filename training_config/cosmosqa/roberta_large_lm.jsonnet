// The paper's system, for a GPU. It gives no learning rate for this encoder.
local experiment = import '../lib/experiment.libsonnet';
experiment(data='cosmosqa', encoder='FacebookAI/roberta-large', variant='lm', lr=1e-5, batch_size=2, mixed_precision=true)
+ { trainer+: { num_gradient_accumulation_steps: 8 } }
