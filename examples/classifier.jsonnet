// The shipped classifier, on a few model-written stories and the built-in knowledge base.
local classifier = import '../training_config/jsonl/classifier.jsonnet';

function(encoder='sentence-transformers/all-MiniLM-L6-v2', dim=384, knowledge={ type: 'retrieval' })
  classifier(encoder, dim, knowledge) { train_data_path: 'examples/data/moods.jsonl' }
