// The paper's ablation without match features.
local gated_attention = import '../lib/gated_attention.libsonnet';
gated_attention(data='mcscript', match_features=0)
