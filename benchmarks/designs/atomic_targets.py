import time

t0 = time.time()
from benchmarks.designs.kernels import *
from gdin_allennlp.knowledge import ConsensusRetrieval
from gdin_allennlp.knowledge.retrieval import _plain

src = ConsensusRetrieval("data/atomic/atomic_trn_sample.tsv")
ev = list(src._event_vectors)
X = torch.stack(list(src._event_vectors.values()))
Y = torch.zeros(len(ev), 9, 384)
N = torch.zeros(len(ev), 9)
num = {v.numpy().tobytes(): i for i, v in enumerate(X)}
for j, r in enumerate(R):
    ix = src._index(r)
    for v, a in zip(ix.events, ix.answers_of):
        i = num[v.numpy().tobytes()]
        Y[i, j] = ix.answer_vectors[a].mean(0)
        N[i, j] = len(a)
torch.save((ev, X, Y, N), "runs/designs/atomic.pt")
print(time.time() - t0)
