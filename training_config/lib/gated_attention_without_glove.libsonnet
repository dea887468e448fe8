// Starts from a transformer's word vectors, and Adam gets there in the few epochs that a CPU allows.
local gated_attention = import 'gated_attention.libsonnet';

function(data, cell='gru', match_features=5) gated_attention(
  data=data,
  vectors={
    type: 'transformer_word_vectors',
    pretrained_file: 'sentence-transformers/all-MiniLM-L6-v2',
    embedding_dim: 384,
  },
  cell=cell,
  match_features=match_features,
  optimizer={ type: 'adam', lr: 2e-3 },
  epochs=4,
)
