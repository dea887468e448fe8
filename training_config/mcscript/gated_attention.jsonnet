// Needs no GloVe, and Adam gets there in the few epochs that a CPU allows.
local gated_attention = import '../lib/gated_attention.libsonnet';
gated_attention(
  data='mcscript',
  vectors={
    type: 'transformer_word_vectors',
    pretrained_file: 'sentence-transformers/all-MiniLM-L6-v2',
    embedding_dim: 384,
  },
  optimizer={ type: 'adam', lr: 2e-3 },
  epochs=4,
)
