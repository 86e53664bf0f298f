import json
import sys
from pathlib import Path

import datasets
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from datatrove.utils.dataset import DatatroveFolderDataset
from driver import Driver, example_texts, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from megatron.core.datasets.indexed_dataset import IndexedDataset
from transformers import AutoTokenizer

from hermes_assets.export.fields import Fields
from io_managers.errors import MillError
from resources.privacy.masks import Masks

TOKENIZERS = {"openai-community/gpt2": 2, "FacebookAI/xlm-roberta-base": 4}  # With an id's bytes.
OLMO = Path(sys.prefix) / "olmo"
MIXTURE = {
    "where": "text NOT LIKE '% jo@acme-corp.com %'",
    "formats": ["parquet", "jsonl", "megatron", "npy", "nanotron"],
    **{"keep_top": 1.0, "tokens": "200%", "max_repeats": 2, "validation": "20%", "fields": "*"},
}


@pytest.fixture(scope="module", params=TOKENIZERS)
def made(request, tmp_path_factory):
    """A store, its export, the tokenizer, and the ids that each exported text should have."""
    driver, tokenizer = (
        Driver(tmp_path_factory.mktemp("exports")),
        AutoTokenizer.from_pretrained(request.param),
    )
    texts = [*example_texts()[:11], f"It spells {tokenizer.eos_token} and goes on."]
    rows = [
        {"text": text, "year": 2000 + n, "tokens": "many", "by": {"mail": ["jo@acme-corp.com"]}}
        for n, text in enumerate(texts)
    ]
    write_rows(driver.drops / "a.jsonl", rows)
    settings = {"tokenizer": request.param, "refiner.kind": "none", "mixtures.default": MIXTURE}
    driver.api.run(driver.drops, settings, until="training_shards")
    (folder,) = driver.exports()
    return driver, folder, tokenizer


def megatron_documents(folder):
    dataset = IndexedDataset(str(folder / "megatron" / "tokens"))
    assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
    return [dataset[index].copy() for index in range(len(dataset))]


@pytest.mark.parametrize("split", ["train", "validation"])
def test_megatrons_own_reader_gives_back_the_manifest(made, split):
    driver, folder, tokenizer = made
    folder = folder / split if split == "validation" else folder
    documents, texts = megatron_documents(folder), pl.read_parquet(folder / "parquet")["text"]
    budgeted = driver.value(f"SELECT sum(tokens * repeats) FROM manifests WHERE split = '{split}'")
    assert sum(map(len, documents)) == budgeted
    for ids, text in zip(documents, texts, strict=True):
        assert ids.dtype == {2: np.uint16, 4: np.int32}[TOKENIZERS[tokenizer.name_or_path]]
        assert np.flatnonzero(ids == tokenizer.eos_token_id).tolist() == [len(ids) - 1]
        if tokenizer.eos_token not in text:  # XLM-R adds both ends by itself, and GPT-2 neither.
            own = tokenizer(text)["input_ids"]
            assert ids.tolist() in (own, [*own, tokenizer.eos_token_id])


def test_nanotrons_reader_gives_the_same_tokens_and_positions(made):
    _, folder, tokenizer = made
    name, size = (folder / "nanotron" / "tokens.ds.metadata").read_text().split("\n")[0].split("|")
    assert (name, int(size)) == (tokenizer.name_or_path, TOKENIZERS[name])
    documents = megatron_documents(folder)
    length = sum(map(len, documents)) - 1
    dataset = DatatroveFolderDataset(
        str(folder / "nanotron"), length, "*.ds", token_size=int(size), return_positions=True
    )
    assert dataset[0]["input_ids"].tolist() == np.concatenate(documents).tolist()
    assert dataset[0]["positions"].tolist() == [n for ids in documents for n in range(len(ids))]


@pytest.mark.skipif(not OLMO.exists(), reason="`make test` installs OLMo-core")
def test_olmo_cores_reader_gives_the_same_tokens_and_documents(made, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(OLMO)])
    from olmo_core.data import NumpyFSLDatasetConfig, TokenizerConfig
    from olmo_core.data.utils import get_document_indices

    _, folder, tokenizer = made
    documents, file = megatron_documents(folder), str(folder / "npy" / "tokens.npy")
    ends = np.cumsum([len(ids) for ids in documents]).tolist()
    assert get_document_indices(file) == list(zip([0, *ends], ends, strict=False))
    special = TokenizerConfig(len(tokenizer), tokenizer.eos_token_id, tokenizer.eos_token_id)
    config = NumpyFSLDatasetConfig(paths=[file], tokenizer=special, sequence_length=ends[-1])
    assert config.build()[0]["input_ids"].tolist() == np.concatenate(documents).tolist()


def test_datasets_opens_both_splits_with_typed_and_masked_fields(made, tmp_path):
    driver, folder, _ = made
    splits = datasets.load_dataset(str(folder), cache_dir=str(tmp_path))
    assert not set(splits["train"]["doc_id"]) & set(splits["validation"]["doc_id"])
    rows = pl.read_parquet(folder / "parquet")
    assert splits["train"].to_list() == rows.to_dicts()
    assert list(map(json.loads, (folder / "jsonl" / "part-00000.jsonl").open())) == rows.to_dicts()
    assert rows["year"].dtype == pl.Int64 and set(rows["metadata.tokens"]) == {"many"}
    assert not [file for file in driver.files_holding("jo@acme-corp.com") if "exports" in file]


def test_the_card_describes_the_export(made):
    driver, folder, tokenizer = made
    card, total = (
        (folder / "README.md").read_text(),
        pl.read_parquet(folder / "parquet")["tokens"].sum(),
    )
    assert f"{total:,} tokens (100.0%)" in card.split("## Drops")[1].split("##")[0]
    assert f"End token: {tokenizer.eos_token} (id {tokenizer.eos_token_id})" in card
    assert f"Begin token: {'none' if 'gpt2' in tokenizer.name_or_path else '<s> (id 0)'}" in card
    assert "Nothing is damaged" in driver("verify", "--full").out


def test_a_token_is_traced_past_the_begin_token(made):
    driver, folder, tokenizer = made
    (facts,) = json.loads(driver("explain", "--token", 3, "--json").out)
    assert (
        facts["token"]["text"].strip() == tokenizer.decode(megatron_documents(folder)[0][3]).strip()
    )


def test_a_tokenizer_without_an_end_token_is_refused_at_the_start(empty):
    write_rows(empty.drops / "a.jsonl", ["A text."])
    assert "no end-of-text" in empty.run("tokenizer=google-bert/bert-base-uncased", status=2).err
    assert not empty.root.exists()


def column(values, name="a"):
    rows = [json.dumps({"a": value}) for value in values]
    return Fields.of([name], rows, Masks(["email"])).columns(rows, ())[name]


@pytest.mark.parametrize(
    ("values", "kind", "written"),
    [
        ([1, None, 2**60], pa.int64(), None),
        ([1, 2.5], pa.float64(), None),
        ([True, False], pa.bool_(), None),
        ([[], [1]], pa.list_(pa.int64()), None),
        ([1, "two", [3]], pa.string(), ["1", "two", "[3]"]),
        ([True, 1], pa.string(), ["true", "1"]),
        ([2**60 + 1, 0.5], pa.string(), [str(2**60 + 1), "0.5"]),
        ([{"jo@acme-corp.com": 1}], pa.string(), ['{"alexberg@example.net":1}']),
    ],
)
def test_a_field_has_the_type_that_fits_all_its_values(values, kind, written):
    found = column(values)
    assert (found.type, found.to_pylist()) == (kind, written or values)


def test_a_field_is_masked_by_its_key_and_before_it_becomes_json():
    key = "q8Zr3Lk9" + "Xv2Tn7Bw4Yc6Hd1Jf5Mg0Ps8Ua3Ei7Oo"
    rows = [json.dumps({"aws_secret_access_key": key, "a": a}) for a in (["by\n81.2.69.160"], "b")]
    found = Fields.of(["*"], rows, Masks(["secret", "ip"])).columns(rows, ())
    written = str([column.to_pylist() for column in found.values()])
    assert key not in written and "81.2.69" not in written and "aws" not in written


def test_a_field_may_be_nested_and_a_missing_one_is_named():
    assert column([{"b": 1}, {"c": 2}], "a.b").to_pylist() == [1, None]
    with pytest.raises(MillError, match=r"field ulr\. They have these: a"):
        column([1], "ulr")


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text("ab")
JSON = st.recursive(LEAVES, lambda own: st.lists(own) | st.dictionaries(st.sampled_from("xy"), own))


@settings(derandomize=True, deadline=None)
@given(st.lists(JSON, min_size=1, max_size=4))
def test_any_values_can_be_written_and_none_is_lost(values):
    found = pl.Series(column(values))
    assert found.is_null().to_list() == [value is None for value in values]
