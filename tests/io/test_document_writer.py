"""The choice of output format, and writing tags into a copy of a document."""

import gzip

import pytest
from format_samples import FORMAT_SAMPLES, VERSE_TOKENS, VERSES

import bmmm

WRITABLE_SAMPLES = ["flextext", "elan", "toolbox"]


@pytest.fixture
def write_sample(write_file):
    def write_texts(sample_name, texts=VERSES):
        sample = FORMAT_SAMPLES[sample_name]
        return write_file(sample.file_name, sample.render(texts))

    return write_texts


@pytest.mark.parametrize("sample_name", WRITABLE_SAMPLES)
def test_input_suffix_selects_a_tagged_copy(toy_model, write_sample, sample_name):
    path = write_sample(sample_name, [VERSES[0], "", *VERSES[1:]])
    output = path.with_name(f"tagged{path.suffix}.gz")
    bmmm.tag_files(toy_model, path, output)
    assert gzip.decompress(output.read_bytes())
    corpus = bmmm.read_corpus(output)
    assert (corpus.read_options.format, list(corpus)) == (sample_name, VERSE_TOKENS)
    assert corpus.sentence_ids == bmmm.read_corpus(path).sentence_ids
    assert corpus.tags[2][:3] == toy_model.tag(path, names=True)[2][:3]
    assert corpus.confirmed_tags is None


@pytest.mark.parametrize("sample_names", [["usfm"], ["flextext", "csv"]])
def test_any_input_becomes_a_new_flex_text(toy_model, write_sample, tmp_path, sample_names):
    bmmm.tag_files(toy_model, list(map(write_sample, sample_names)), tmp_path / "out.flextext")
    corpus = bmmm.read_corpus(tmp_path / "out.flextext")
    assert (corpus.read_options.format, list(corpus)) == (
        "flextext",
        VERSE_TOKENS * len(sample_names),
    )


@pytest.mark.parametrize(
    ("sample_names", "output_name"),
    [
        *((["usfm"], f"out{suffix}") for suffix in (".eaf", ".lift", ".sfm", ".xml", ".docx")),
        (["jsonl"], "out.jsonl"),
        (["elan", "csv"], "out.eaf"),
        (["flextext"], "out.tbx"),
    ],
)
def test_unwritable_suffix_is_rejected(
    toy_model, write_sample, tmp_path, sample_names, output_name
):
    with pytest.raises(bmmm.InputError, match=r"\.flextext"):
        bmmm.tag_files(toy_model, list(map(write_sample, sample_names)), tmp_path / output_name)
    assert not (tmp_path / output_name).exists()


@pytest.mark.parametrize("output_name", ["out.flextext", "out.conllu", "out.tsv"])
def test_damaged_input_writes_nothing(toy_model, write_file, tmp_path, output_name):
    path = write_file("a.flextext", FORMAT_SAMPLES["flextext"].render(VERSES) + "\n\n<")
    with pytest.raises(bmmm.InputError, match=r"a\.flextext.*line 3"):
        bmmm.tag_files(toy_model, path, tmp_path / output_name)
    assert list(tmp_path.iterdir()) == [path]
