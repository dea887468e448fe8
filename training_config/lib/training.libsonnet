// What every fine-tuning run shares. Its top-level fields are AllenNLP's own.
function(lr, epochs, batch_size, seed=1) {
  random_seed: seed,
  numpy_seed: seed,
  pytorch_seed: seed,
  // Transformers bring their own vocabulary, so AllenNLP need not read the data for one.
  vocabulary: { type: 'empty' },
  datasets_for_vocab_creation: [],
  data_loader: { batch_size: batch_size, shuffle: true },
  // With no `cuda_device`, the trainer takes a GPU if there is one.
  trainer: {
    type: 'fine_tuning',
    num_epochs: epochs,
    optimizer: { type: 'fused_adamw', lr: lr, weight_decay: 0.01 },
    learning_rate_scheduler: { type: 'slanted_triangular', cut_frac: 0.1 },
    grad_norm: 1.0,
    num_gradient_accumulation_steps: 1,
    use_amp: false,
    checkpointer: { type: 'whole', keep_most_recent_by_count: 1, save_every_num_seconds: 600 },
    run_confidence_checks: false,
    callbacks: [{ type: 'console_logger', should_log_inputs: false }, {
      type: 'tensorboard',
      summary_interval: 10,
      should_log_parameter_statistics: false,
      should_log_learning_rate: true,
    }],
  },
}
