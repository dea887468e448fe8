"""The predictor of every multiple-choice model."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from allennlp.common import Tqdm
from allennlp.data import Instance
from allennlp.predictors import Predictor

from gdin_allennlp.data.record_reader import open_records
from gdin_allennlp.schema import Json, Record

logger = logging.getLogger(__name__)

_OUTPUTS = ("prediction", "answer", "probs", "truncated", "event_weights")


class _ReadRecord(Json):
    """JSON, as `allennlp predict` expects, that still knows its file and line."""

    def __init__(self, record: Record) -> None:
        super().__init__(record.fields)
        self.record = record


@Predictor.register("choice")
class ChoicePredictor(Predictor):
    def read_inputs(self, path: str) -> Iterator[Json]:
        """`allennlp predict` reads its input through this: any format, checked before any work."""
        file = open_records(path)
        count = file.check()
        # Someone typing into a pipe wants each answer before the next record.
        records = file if count is None else self._dataset_reader.instance_builder.prepare(file)
        self._model.get_metrics(reset=True)
        yield from map(_ReadRecord, Tqdm.tqdm(records, desc="predicting", total=count, delay=2))

    def report(self) -> None:
        """`allennlp predict` calls this at its end."""
        if truncated := self._model.get_metrics(reset=True)["truncated"]:
            logger.warning('%d passages were cut to fit. They have "truncated": true.', truncated)

    def predict_json(self, inputs: Json) -> Json:
        return self.predict_batch_json([inputs])[0]

    def _json_to_instance(self, json_dict: Json) -> Instance:
        return self._batch_json_to_instances([json_dict])[0]

    def _batch_json_to_instances(self, json_dicts: list[Json]) -> list[Instance]:
        records = [
            j.record if isinstance(j, _ReadRecord) else Record.from_json(j) for j in json_dicts
        ]
        builder = self._dataset_reader.instance_builder
        return [builder.build(record) for record in builder.prepare(records)]

    def predict_instance(self, instance: Instance) -> Json:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[Json]:
        for instance in instances:
            self._dataset_reader.apply_token_indexers(instance)
        outputs = self._model.forward_on_instances(instances) if instances else []
        return [_prediction(i["metadata"], o) for i, o in zip(instances, outputs, strict=True)]


def _prediction(metadata: Mapping[str, Any], output: Mapping[str, Any]) -> Json:
    record = dict(metadata["record"])
    is_a_prediction = "probs" in record and "prediction" in record
    for key in _OUTPUTS:
        if key in record:
            value, kept = record.pop(key), f"input_{key}"
            while kept in record:
                kept = f"input_{kept}"
            if not is_a_prediction:  # The user's own "answer" must not be lost under ours.
                record[kept] = value
    choices = record["choices"]
    probs = output["probs"][: len(choices)]
    best = int(probs.argmax())
    record.update(
        prediction=best, answer=choices[best], probs=probs.tolist(), truncated=metadata["truncated"]
    )
    if "event_weights" in output:
        events = len(record["scene"]["events"])
        rows = output["event_weights"][: len(choices)].tolist()
        record["event_weights"] = [(row + [0.0] * events)[:events] for row in rows]
    return record
