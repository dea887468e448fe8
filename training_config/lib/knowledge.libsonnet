// Values for `knowledge`.
{
  built_in: { type: 'retrieval' },
  atomic(path='data/atomic'): { type: 'retrieval', path: path },
  // AI2's COMET-BART of 2020. The paper's own COMET, a GPT of 2019, is not in Hugging Face form.
  comet(model='mismayil/comet-bart-ai2'): { type: 'comet', model_name: model },
}
