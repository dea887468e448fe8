from benchmarks.designs.heads import *
from benchmarks.probe import fit
from gdin_allennlp.comparison import difference

x = torch.load("runs/designs/Patomic.pt")
Y = y.long()
l = torch.load("runs/designs/lm5.2.scores")[0]
order = torch.tensor(np.random.default_rng(2).permutation(1871))
sc = torch.zeros(3, 1871)
for s in range(3):
    torch.manual_seed(s)
    for held in order.tensor_split(5):
        kept = order[~torch.isin(order, held)]
        sc[s, held] = fit(x[kept], Y[kept])(x[held, :4], x[held, 4:])[0].diff()[:, 0].detach()
print([stack(l, s) for s in sc])
for w in (0, 0.35, 0.5, 0.55, 0.6, 0.65, 0.75, 1):
    r = ((1 - w) * l + w * sc > 0) == y
    print(w, difference(((l > 0) == y)[None].numpy(), r.numpy(), range(1871)))
