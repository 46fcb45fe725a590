"""The cyclic garbage collector is paused while a corpus is read."""

import gc

from bmmm.io.corpus_reader import collect_corpus
from bmmm.io.detection import ChunkReader
from bmmm.text.read_options import ReadOptions


def test_collector_is_paused_only_while_reading(toy_directory):
    states = []
    reader = ChunkReader([toy_directory / "toy.txt"], ReadOptions())
    collect_corpus(reader, lambda _: states.append(gc.isenabled()))
    assert states == [False]
    assert gc.isenabled()
