"""The real daemon, with the sensor as it comes."""

from driver import example_texts, write_rows
from serving import serving, wait_until

from io_managers.records import Node

MIXTURE = Node("sampling_manifest", "default")


def test_a_new_drop_reaches_the_mixture_unattended(mill):
    before = mill.rows("FROM manifests")
    pages = [f"{text} And that is all." for text in example_texts()[:60]]
    with serving(mill):
        write_rows(mill.drops / "late" / "a.jsonl", pages)
        (mill.drops / "late" / "_SUCCESS").touch()
        wait_until(lambda: "late" in mill.store.published(MIXTURE).notes.drops)
    assert mill.rows("FROM manifests") != before
    assert len(mill.exports()) == 1
