local comet = import '../lib/comet.libsonnet';
// One pass sees no example twice, so dropout would only slow it.
comet('google/flan-t5-small', lr=7e-4, epochs=1, batch_size=64, transformer_kwargs={ dropout_rate: 0 })
+ { trainer+: { num_gradient_accumulation_steps: 2 } }
