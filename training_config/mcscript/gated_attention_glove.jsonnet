// The paper's system.
local gated_attention = import '../lib/gated_attention.libsonnet';
gated_attention(data='mcscript')
