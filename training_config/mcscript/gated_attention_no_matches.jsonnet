// The ablation without match features, without GloVe.
local reader = import '../lib/gated_attention_without_glove.libsonnet';
reader(data='mcscript', match_features=0)
