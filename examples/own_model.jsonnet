// Trains own_model.py, starting from the transformer and the GDIN of a `minilm_gdin` archive.
function(encoder='sentence-transformers/all-MiniLM-L6-v2', knowledge={ type: 'learnt' }, archive='runs/gdin/model.tar.gz') {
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
