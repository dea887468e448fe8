from benchmarks.designs.kernels import *

ev, X, Y, N = torch.load("runs/designs/atomic.pt")
full("base", K)
a = knn(m["text"], X, Y, N)
full("knn text", a)
full("knn both", a + K)
full("knn 128", knn(m["prompt"], X, Y, N, 128))
g = ridge(X, Y, N)
full("ridge prompt", g(m["prompt"]))
full("ridge text", g(m["text"]))
full("ridge+knn", g(m["text"]) + K)
from benchmarks.designs.encoder import *

enc = Encoder().eval()


@torch.no_grad()
def emb(texts):
    p = TOKENIZER(texts, add_special_tokens=False)["input_ids"]
    o = torch.tensor([len(x) for x in p]).argsort()
    out = torch.zeros(len(p), 384)
    for b in o.split(128):
        s, g = enc([(p[i], []) for i in b])
        out[b] = mean(s, g >= 0)
    return n(out)


texts = [D["texts"][r] for r in S["sentences"].flatten()]
for name in ("A_dual",):
    enc.load_state_dict(
        {
            k[8:]: v
            for k, v in torch.load(f"runs/designs/{name}.pt").items()
            if k.startswith("encoder")
        }
    )
    v = emb(texts)
    T2 = by([v])
    show(name, end(T2), cos(c(T2)), bil(c(T2)))
    full(name + " + K", K, torch.cat([T2, T], 2))
