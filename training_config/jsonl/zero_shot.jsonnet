// The recommended model before any training. It needs no data.
local recommended = import 'recommended.jsonnet';
{
  type: 'untrained',
  dataset_reader: recommended.dataset_reader,
  model: recommended.model,
  data_loader: recommended.data_loader,
}
