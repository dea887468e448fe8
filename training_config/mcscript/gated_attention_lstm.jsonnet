// The biLSTM ablation, without GloVe.
local reader = import '../lib/gated_attention_without_glove.libsonnet';
reader(data='mcscript', cell='lstm')
