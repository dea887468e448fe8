// Where each data set is, under its published file names.
{
  // The paper trains on the dev set, as there is no other with wrong endings. To choose settings,
  // train on `FILE#train` and validate on `FILE#heldout`.
  story_cloze: {
    train: 'data/story_cloze/cloze_test_val__spring2016 - cloze_test_ALL_val.csv',
    validation: null,
  },
  cosmosqa: { train: 'data/cosmosqa/train.csv', validation: 'data/cosmosqa/valid.csv' },
  mcscript: { train: 'data/mcscript/train-data.xml', validation: 'data/mcscript/dev-data.xml' },
  mctest: { train: 'data/mctest/mc500.train.tsv', validation: 'data/mctest/mc500.dev.tsv' },
  jsonl: { train: 'data/jsonl/train.jsonl', validation: null },
}
