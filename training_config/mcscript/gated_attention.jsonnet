// Needs no GloVe.
local reader = import '../lib/gated_attention_without_glove.libsonnet';
reader(data='mcscript')
