"""Files become records and triples, and predictions files. `catalogue` lists the formats."""

from gdin_allennlp.formats.record_file import RecordFile

__all__ = ["RecordFile"]
