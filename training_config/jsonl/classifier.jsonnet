// AllenNLP's own `basic_classifier`, on a table or JSONL with a text and a label.
// The three parts named `scene` make it read scenes.
function(encoder='sentence-transformers/all-MiniLM-L6-v2', dim=384, knowledge={ type: 'learnt' }) {
  dataset_reader: {
    type: 'labelled_texts',
    tokenizer: { type: 'scene', model_name: encoder, restorer: { knowledge: knowledge } },
    token_indexers: { tokens: { type: 'scene', model_name: encoder } },
  },
  train_data_path: 'data/jsonl/train.jsonl',
  model: {
    type: 'basic_classifier',
    text_field_embedder: { token_embedders: { tokens: {
      type: 'scene',
      transformer: { type: 'pretrained_transformer', model_name: encoder },
      scene_encoder: { type: 'gdin' },
    } } },
    // Each vector is the transformer's, then the scene's.
    seq2vec_encoder: { type: 'cls_pooler', embedding_dim: 2 * dim },
    namespace: 'tags',  // Where AllenNLP's transformer indexers keep their word pieces.
  },
  data_loader: { batch_size: 4, shuffle: true },
  trainer: { num_epochs: 5, optimizer: { type: 'adamw', lr: 1e-4 } },
}
