// The paper's biLSTM ablation.
local gated_attention = import '../lib/gated_attention.libsonnet';
gated_attention(data='mcscript', cell='lstm')
