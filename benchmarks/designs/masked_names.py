from benchmarks.designs.knowledge_by_fine_tuning import *
from benchmarks.designs.heads import go, KK, vs
import json, re

recs = [json.loads(l) for l in open("runs/study/scenes/story_cloze_dev.jsonl")]
PR = {
    "he": "someone",
    "she": "someone",
    "i": "someone",
    "him": "someone",
    "his": "someone's",
    "my": "someone's",
    "her": "someone's",
    "me": "someone",
}


def masked(r, pron):
    names = {
        m["name"]
        for e in r["scene"]["events"]
        for m in (e["person_x"], e["person_y"])
        if m and m["name"][0].isupper() and "'" not in m["name"] and len(m["name"]) > 1
    }
    mp = {**(PR if pron else {}), **{x.lower(): "someone" for x in names}}
    pat = re.compile(
        r"\b(%s)\b" % "|".join(map(re.escape, sorted(mp, key=len, reverse=True) or ["zzzz"])), re.I
    )
    return [
        pat.sub(lambda m: mp[m[0].lower()], t).rstrip(" .!") for t in (*r["passage"], *r["choices"])
    ]


sets = {"prompt": prompts, "mask": [t for r in recs for t in masked(r, 1)]}
print(sets["mask"][:12], prompts[:12])
T0 = {k: emb(v) if k != "prompt" else m["prompt"] for k, v in sets.items()}
sd = torch.load("runs/designs/A_reg.pt")
enc.load_state_dict({k[8:]: v for k, v in sd.items() if k.startswith("enc")})
o = dict(lr=0.1, own=0.1, att=1, cosw=2, diag=1)
for k, t in sets.items():
    K = (
        F.linear(emb(t), sd["head.weight"], sd["head.bias"]).view(-1, 6, 9, 384)
        if k != "prompt"
        else vs["prompt"][1]
    )
    X = n(torch.cat([by([T0[k]]), K], 2))
    torch.save(X, f"runs/designs/X{k}.pt")
    go(k, X, **o)
    go(k, X, **o, bil=0.02)
    go(k + " T text", n(torch.cat([T[:, :, :1], K], 2)), **o)
torch.save(sets["mask"], "runs/designs/mask.pt")
