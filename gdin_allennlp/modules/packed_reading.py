"""Runs a BERT-like or DeBERTa transformer's own layers over a packed batch."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from gdin_allennlp.data.packed_field import Attending, Packed


class _Distances(NamedTuple):
    """DeBERTa's relative positions, cut to those that a batch has."""

    embeddings: Tensor
    """Shape: (distances, dim)"""
    rows: list[Tensor]
    """For each group, the row of `embeddings` for each query and key."""


def read_packed(model: Any, batch: Packed) -> Tensor:
    """The last state of each choice's first piece. Shape: (choices, dim)"""
    # RoBERTa's positions count on from that of its padding.
    first = getattr(model.embeddings, "padding_idx", -1) + 1
    # Shape: (pieces, dim)
    states = model.embeddings(
        input_ids=batch["token_ids"][None],
        token_type_ids=batch["type_ids"][None],
        position_ids=batch["positions"][None] + first,
    )[0]
    distances = (
        _distances(model.encoder, batch) if model.config.model_type == "deberta-v2" else None
    )
    for layer in model.encoder.layer:
        kept = batch["summaries"] if layer is model.encoder.layer[-1] else slice(None)
        if model.training and layer.gradient_checkpointing:
            states = checkpoint(_layer, layer, states, batch, distances, kept, use_reentrant=False)
        else:
            states = _layer(layer, states, batch, distances, kept)
    return states


def _distances(encoder: Any, batch: Packed) -> _Distances:
    longest, middle = batch["length"] - 1, encoder.rel_embeddings.num_embeddings // 2
    buckets = torch.arange(-longest, longest + 1)
    if encoder.position_buckets > 0:
        limit = encoder.max_relative_positions
        buckets = make_log_bucket_position(buckets, encoder.position_buckets, limit).long()
    buckets = (buckets + middle).clamp(0, 2 * middle - 1)
    low, high, positions = int(buckets[0]), int(buckets[-1]), batch["positions"]
    row_of = (buckets - low).to(positions.device)
    rows = [
        row_of[positions[group["queries"]][..., None] - positions[group["keys"]][:, None] + longest]
        for group in batch["groups"]
    ]
    return _Distances(encoder.get_rel_embedding()[low : high + 1], rows)


def _layer(
    layer: Any, states: Tensor, batch: Packed, distances: _Distances | None, kept: Tensor | slice
) -> Tensor:
    """Gives the next states of the `kept` pieces."""
    attention = layer.attention.self
    names = ("query_proj", "key_proj", "value_proj") if distances else ("query", "key", "value")
    projections = [getattr(attention, name) for name in names]
    # Shape: (pieces, heads, head size)
    heads = (attention.num_attention_heads, -1)
    queries, keys, values = (project(states).unflatten(-1, heads) for project in projections)
    relative: list[Tensor] = []
    if distances:
        embeddings = attention.pos_dropout(distances.embeddings)
        # Shape: (heads, head size, distances)
        relative = [p(embeddings).unflatten(-1, heads).permute(1, 2, 0) for p in projections[:2]]
    dropout = attention.dropout.p if attention.training else 0.0
    contexts = [
        _attend(
            queries, keys, values, group, dropout, relative, distances and distances.rows[number]
        )
        for number, group in enumerate(batch["groups"])
    ]
    context = torch.cat(contexts).index_select(0, batch["places"][kept])
    states = layer.attention.output(context, states[kept])
    return layer.output(layer.intermediate(states), states)


def _attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    group: Attending,
    dropout: float,
    relative: list[Tensor],
    distance_rows: Tensor | None,
) -> Tensor:
    """Shape: (rows * queries, dim)"""

    def in_rows(vectors: Tensor, pieces: Tensor) -> Tensor:
        found = vectors.transpose(0, 1).index_select(1, pieces.clamp(min=0).flatten())
        return found.unflatten(1, pieces.shape)

    # Shape: (heads, rows, queries or keys, head size)
    queries = in_rows(queries, group["queries"])
    keys, values = in_rows(keys, group["keys"]), in_rows(values, group["keys"])
    bias, scale = group["mask"][None], queries.size(-1) ** -0.5
    if distance_rows is not None:
        # Content attends to content and to position, and position to content (He et al. 2021).
        scale /= 3**0.5
        position_queries, position_keys = (scale * part for part in relative)
        rows = distance_rows.expand(len(queries), -1, -1, -1)
        to_positions = (queries.flatten(1, 2) @ position_keys).unflatten(1, queries.shape[1:3])
        from_positions = (keys.flatten(1, 2) @ position_queries).unflatten(1, keys.shape[1:3])
        scores = to_positions.gather(3, rows) + from_positions.mT.gather(2, rows)
        bias = scores.masked_fill_(~bias, -torch.inf)
    context = scaled_dot_product_attention(queries, keys, values, bias, dropout, scale=scale)
    return context.permute(1, 2, 0, 3).flatten(0, 1).flatten(1)
