// Values for `knowledge`, and for `relations`.
{
  atomic_relations: ['xIntent', 'xNeed', 'xAttr', 'xEffect', 'xReact', 'xWant', 'oEffect', 'oReact', 'oWant'],
  learnt: { type: 'learnt' },
  overlay(path): { type: 'overlay', path: path },
  built_in: { type: 'retrieval' },
  atomic(path='data/atomic'): { type: 'retrieval', path: path },
  // With no path it learns the built-in base.
  regression(path=null): { type: 'regression', path: path },
  // AI2's COMET-BART of 2020. The paper's own COMET, a GPT of 2019, is not in Hugging Face form.
  comet(model='mismayil/comet-bart-ai2'): { type: 'comet', model_name: model },
}
