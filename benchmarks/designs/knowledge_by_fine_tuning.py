from benchmarks.designs.kernels import *
import random, time
from benchmarks.designs.encoder import Encoder, TOKENIZER, mean
from gdin_allennlp.knowledge.retrieval import _plain
import transformers

transformers.logging.set_verbosity_error()
ev, X, Y, N = torch.load("runs/designs/atomic.pt")
from gdin_allennlp.scenes import SceneRestorer, parsing
import os

if not os.path.exists("runs/designs/prompts.pt"):
    TX = D["texts"]
    r = SceneRestorer(relations=[])
    dr = [
        list(r._draft(p))
        for p in parsing.parse(r._pipeline, [tuple(TX[i] for i in row) for row in S["sentences"]])
    ]
    torch.save(_plain(d.prompt for ds in dr for d in ds), "runs/designs/prompts.pt")
prompts = torch.load("runs/designs/prompts.pt")
texts = [D["texts"][r] for r in S["sentences"].flatten()]
enc = Encoder().eval()
tok = lambda t: TOKENIZER(t, add_special_tokens=False)["input_ids"]


@torch.no_grad()
def emb(texts):
    enc.eval()
    p = tok(texts)
    o = torch.tensor([len(x) for x in p]).argsort()
    out = torch.zeros(len(p), 384)
    for b in o.split(128):
        s, g = enc([(p[i], []) for i in b])
        out[b] = mean(s, g >= 0)
    return n(out)


if __name__ == "__main__":
    t0 = time.time()
    mu = (Y * N[..., None]).sum(0) / N.sum(0)[:, None]
    Yc = Y - mu
    w = N.sqrt()
    head = torch.nn.Linear(384, 9 * 384)
    Xp = F.pad(X, (0, 1), value=1)
    W = torch.cat(
        [
            torch.linalg.solve((Xp.T * w[:, j]) @ Xp + torch.eye(385), (Xp.T * w[:, j]) @ Yc[:, j])
            for j in range(9)
        ],
        1,
    )
    head.weight.data, head.bias.data = W[:-1].T.contiguous(), W[-1].clone()
    P = tok(_plain(ev))
    L = torch.tensor([len(p) for p in P])
    E = 2
    steps = E * -(-len(P) // 64)
    opt = torch.optim.AdamW(
        [
            {"params": [p for p in enc.parameters() if p.requires_grad]},
            {"params": head.parameters(), "lr": 1e-3},
        ],
        2e-4,
        fused=True,
    )
    sch = torch.optim.lr_scheduler.LambdaLR(
        opt, lambda s: min((s + 1) / (0.1 * steps), (steps - s) / (0.9 * steps), 1)
    )
    enc.train()
    for e in range(E):
        bs = list((L + 2 * torch.rand(len(L))).argsort().split(64))
        random.shuffle(bs)
        tot = 0
        for b in bs:
            s, g = enc([(P[i], []) for i in b])
            l = ((head(n(mean(s, g >= 0))).view(-1, 9, 384) - Yc[b]).square().sum(-1) * w[b]).mean()
            l.backward()
            opt.step()
            sch.step()
            opt.zero_grad()
            tot += l.item()
        print(tot / len(bs), time.time() - t0)
    print(
        "ridge",
        ((Xp @ W).view(-1, 9, 384) - Yc).square().sum(-1).mul(w).mean(),
        "zero",
        Yc.square().sum(-1).mul(w).mean(),
    )
    torch.save(
        {"encoder." + k: v for k, v in enc.state_dict().items()}
        | {"head." + k: v for k, v in head.state_dict().items()},
        "runs/designs/A_reg.pt",
    )
    with torch.no_grad():
        vs = {}
        for name, t in (("prompt", prompts), ("text", texts)):
            v = emb(t)
            k = head(v).view(-1, 6, 9, 384)
            vs[name] = (v, k)
            full("reg " + name, k)
        torch.save(vs, "runs/designs/reg.pt")
        full("reg both", vs["prompt"][1] + vs["text"][1])
