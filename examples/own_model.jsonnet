// Trains own_model.py, starting from the transformer and the GDIN of the model that `gdin demo` made.
function(encoder='sentence-transformers/all-MiniLM-L6-v2', knowledge={ type: 'retrieval' }, archive='runs/demo/model/model.tar.gz') {
  dataset_reader: { type: 'moods', builder: { model_name: encoder, restorer: { knowledge: knowledge } } },
  train_data_path: 'examples/data/moods.jsonl',
  model: {
    type: 'mood',
    embedder: { type: 'pretrained_transformer', model_name: encoder },
    initializer: { regexes: [['^(embedder|scene_encoder)', { type: 'pretrained', weights_file_path: archive }]] },
  },
  data_loader: { batch_size: 4, shuffle: true },
  trainer: { num_epochs: 5, optimizer: { type: 'adamw', lr: 1e-4 } },
}
