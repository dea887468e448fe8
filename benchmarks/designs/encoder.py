"""MiniLM with no padding in its linear layers, in bf16, with its word vectors fixed."""

import random

import torch
import torch.nn.functional as F
from torch import nn
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TOKENIZER = AutoTokenizer.from_pretrained(NAME)
D = 384
MASKS = ((torch.rand(2**23) > 0.1) / 0.9).bfloat16()


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = AutoModel.from_pretrained(NAME, add_pooling_layer=False)
        self.bert.embeddings.word_embeddings.requires_grad_(False)

    def drop(self, x):
        if not self.training:
            return x
        start = random.randrange(len(MASKS) - x.numel())
        return x * MASKS[start : start + x.numel()].view_as(x)

    def forward(self, pairs):
        """Each pair is two lists of pieces. Gives padded states, and each place's segment or -1."""
        rows = [[101, *a, 102, *(b and [*b, 102])] for a, b in pairs]
        lengths = torch.tensor([len(row) for row in rows])
        places = torch.arange(-(-int(lengths.max()) // 8) * 8).expand(len(rows), -1)
        mask = places < lengths[:, None]
        segments = (places > torch.tensor([len(a) + 1 for a, _ in pairs])[:, None]).long()
        at = mask.flatten().nonzero()[:, 0]
        spare = -len(at) % 64
        ids = F.pad(torch.tensor([piece for row in rows for piece in row]), (0, spare))
        e = self.bert.embeddings
        x = e.word_embeddings(ids) + e.position_embeddings(F.pad(places[mask], (0, spare)))
        x = e.LayerNorm(x + e.token_type_embeddings(F.pad(segments[mask], (0, spare))))
        x = self.drop(x.bfloat16())

        blind = (~mask[:, None, None] * -1e4).bfloat16()

        def padded(y):
            out = y.new_zeros(mask.numel(), y.size(1)).index_copy_(0, at, y[: len(at)])
            return out.view(*mask.shape, -1)

        def linear(layer, y):
            return F.linear(y, layer.weight.bfloat16(), layer.bias.bfloat16())

        for layer in self.bert.encoder.layer:
            s, o = layer.attention.self, layer.attention.output
            q, k, v = (
                padded(linear(part, x)).unflatten(2, (12, 32)).transpose(1, 2).contiguous()
                for part in (s.query, s.key, s.value)
            )
            y = torch.add(blind, q @ k.mT, alpha=32**-0.5).softmax(-1) @ v
            y = F.pad(y.transpose(1, 2).reshape(-1, D).index_select(0, at), (0, 0, 0, spare))
            x = o.LayerNorm(x + self.drop(linear(o.dense, y)))
            y = linear(layer.output.dense, F.gelu(linear(layer.intermediate.dense, x)))
            x = layer.output.LayerNorm(x + self.drop(y))
        return padded(x).float(), segments.masked_fill(~mask, -1)


def mean(states, mask):
    return (mask[:, None].float() @ states)[:, 0] / mask.sum(1, keepdim=True).clamp(min=1)
