// Trains a COMET, and leaves it in the run's `comet/` folder.
local training = import 'training.libsonnet';

function(
  model,
  lr,
  epochs,
  batch_size,
  prompt='{head} {relation}',
  relations=['xIntent', 'xEffect', 'oEffect', 'xAttr'],
  transformer_kwargs={},
)
  local task = { model_name: model, prompt: prompt, relations: relations };
  training(lr, epochs, batch_size) {
    dataset_reader: task { type: 'atomic' },
    train_data_path: 'data/atomic/atomic_trn_sample.tsv',
    validation_data_path: 'data/atomic/v4_atomic_dev.csv',
    model: task { type: 'comet', transformer_kwargs: transformer_kwargs },
    data_loader: {
      batch_sampler: { type: 'bucket', batch_size: batch_size, sorting_keys: ['labels', 'inputs'] },
    },
    trainer+: { use_amp: true, callbacks+: [{ type: 'save_comet' }] },
  }
