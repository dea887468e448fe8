from benchmarks.designs.kernels import *

vs = torch.load("runs/designs/reg.pt")
v, K = vs["text"]
V = by([v])
k = c(K)
f = k[:, :, [2, 4, 7]]
full("full", K)
show("no text", end(k), cos(k) * 1.5, bil(f))
show("no text cos2", end(k), cos2(k) * 1.5, bil(f))
show("no text, no bil", end(k), cos2(k) * 1.5)
show("end only", end(k))
show("end+bil", end(k), bil(k))
show("end+bilf", end(k), bil(f))
show("end+dot+diag", end(k), dot2(k), diag(k))
show("unnormalised", end(K), cos2(K) * 1.5, bil(K[:, :, [2, 4, 7]]))
A = torch.cat([c(V), k], 2)
show("V+k", end(A), cos2(A) * 1.5, bil(f))
show("V+k C2", end(A), cos2(A) * 1.5, bil(f), C=2)
show("V only", end(c(V)), cos2(c(V)), bil(c(V)))
A = torch.cat([c(T[:, :, :1]), k], 2)
show("T+k", end(c(T[:, :, :1])), end(k), cos2(A) * 1.5, bil(f))
p = k[:, :, [0, 2, 3, 6]]
show("paper4", end(p), cos2(p) * 1.5, bil(p[:, :, 1:2]))
z = n(pca(k, 128))
show("pca128", end(z), diag(z), bil(z), dot2(z) * 0.5)
z = n(pca(k, 256, 0.25))
show("pca256w", end(z), diag(z), bil(n(pca(k, 16))), dot2(z) * 0.5)
o = torch.cat([k.roll(7, 0)[:, :4], k[:, 4:]], 1)
show("other", end(o), cos2(o) * 1.5, bil(o[:, :, [2, 4, 7]]))
# roles
e = torch.tensor(S["entities"])
same = (e[:, :4, None, 0] == e[:, None, 4:, 0]) & (e[:, :4, None, 0] >= 0)
isy = (e[:, :4, None, 1] == e[:, None, 4:, 0]) & (e[:, :4, None, 1] >= 0)
M = torch.einsum("nerd,ncsd->necrs", k[:, :4], k[:, 4:])
g = lambda w: u((M * w[..., None, None]).sum(1).diff(dim=1))
show("roles", end(k), cos2(k) * 1.5, bil(f), g(same) * 0.7, g(isy) * 0.5)
# discrete
ev, X, Y, N = torch.load("runs/designs/atomic.pt")
mu = (Y * N[..., None]).sum(0) / N.sum(0)[:, None]
from gdin_allennlp.knowledge import ConsensusRetrieval

src = ConsensusRetrieval("data/atomic/atomic_trn_sample.tsv")
o1 = []
o3 = []
for j, r in enumerate(R):
    ix = src._index(r)
    top = ix.log_counts.topk(2000)[1]
    a = ix.answer_vectors[top] - mu[j]
    i = (n(K[:, :, j]) @ n(a).T + 0.03 * ix.log_counts[top]).topk(5)[1]
    o1.append(a[i[..., 0]])
    o3.append(a[i].mean(2))
    for s in (0, 1):
        print(r, [ix.answers[top[q]] for q in i[s, :, 0]])
for name, o in (("top1", o1), ("top5", o3)):
    o = c(torch.stack(o, 2))
    show(name, end(o), cos2(o) * 1.5, bil(o[:, :, [2, 4, 7]]))
