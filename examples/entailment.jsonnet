// allennlp-models' `decomposable_attention` and SNLI reader, with a scene for each of the two texts.
function(encoder='sentence-transformers/all-MiniLM-L6-v2', dim=384, knowledge={ type: 'learnt' })
  local layer(inputs, outputs, activation='relu') =
    { input_dim: inputs, num_layers: 1, hidden_dims: outputs, activations: activation };
  {
    dataset_reader: {
      type: 'snli',
      // This reader adds the special tokens itself.
      tokenizer: { type: 'scene', model_name: encoder, add_special_tokens: false, restorer: { knowledge: knowledge } },
      token_indexers: { tokens: { type: 'scene', model_name: encoder } },
      combine_input_fields: false,
    },
    train_data_path: 'examples/data/pairs.jsonl',
    model: {
      type: 'decomposable_attention',
      text_field_embedder: { token_embedders: { tokens: {
        type: 'scene',
        transformer: { type: 'pretrained_transformer', model_name: encoder },
        scene_encoder: { type: 'gdin' },
      } } },
      attend_feedforward: layer(2 * dim, 64),
      matrix_attention: { type: 'dot_product' },
      compare_feedforward: layer(4 * dim, 64),
      aggregate_feedforward: layer(128, 3, 'linear'),
    },
    data_loader: { batch_size: 3, shuffle: true },
    trainer: { num_epochs: 5, optimizer: { type: 'adamw', lr: 1e-4 } },
  }
