local data_sets = import 'data_sets.libsonnet';

local glove = {
  type: 'embedding',
  embedding_dim: 300,
  pretrained_file: '(https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip)#glove.6B.300d.txt',
};

// The defaults are the paper's. It gives no batch size, and clipping is ours.
function(
  data,
  vectors=glove,
  cell='gru',
  match_features=5,
  optimizer={ type: 'sgd', lr: 0.3 },
  epochs=100,
  seed=1,
) {
  random_seed: seed,
  numpy_seed: seed,
  pytorch_seed: seed,
  dataset_reader: { type: data, instance_builder: { type: 'words', match_slots: 2 } },
  train_data_path: data_sets[data].train,
  validation_data_path: data_sets[data].validation,
  // Words seen once stay unknown, so that the vector for unknown words is trained.
  vocabulary: { min_count: { tokens: 2 } },
  datasets_for_vocab_creation: ['train'],
  model: {
    type: 'gated_attention',
    embedder: { token_embedders: { tokens: vectors } },
    cell: cell,
    match_features: match_features,
  },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 32, sorting_keys: ['passage'] } },
  validation_data_loader: { batch_size: 32 },
  trainer: {
    type: 'fine_tuning',
    num_epochs: epochs,
    optimizer: optimizer,
    grad_norm: 10.0,
    validation_metric: '+accuracy',
    checkpointer: { type: 'whole', keep_most_recent_by_count: 1 },
    callbacks: [{ type: 'chance_warning' }, { type: 'tensorboard', should_log_parameter_statistics: false }],
    run_confidence_checks: false,
  },
}
