// A rule learns nothing: `allennlp train` only writes its archive.
local data_sets = import 'data_sets.libsonnet';

function(data, window_sizes=null) {
  dataset_reader: { type: data, instance_builder: { type: 'record' } },
  train_data_path: data_sets[data].train,
  validation_data_path: data_sets[data].validation,
  vocabulary: { type: 'empty' },
  model: { type: 'sliding_window', window_sizes: window_sizes },
  data_loader: { batch_size: 64 },
  trainer: { type: 'no_op' },
}
