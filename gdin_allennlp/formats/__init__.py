"""Data files become records. A file's content tells its format."""

from gdin_allennlp.formats.records import RecordFile

__all__ = ["RecordFile"]
