"""What `search` prints."""

from corpusmill.audit.search import Found
from corpusmill.cli.terminal import print_table, say


def print_found(found: Found) -> None:
    say("Nearest L1 buckets", "bold")
    buckets = found.buckets["nearness", "c1", "documents", "tokens", "keywords"]
    print_table(
        buckets.columns,
        ([f"{near:.2f}", *sizes, ", ".join(words or [])] for near, *sizes, words in buckets.rows()),
    )
    say()
    say("Nearest documents", "bold")
    for row in found.documents.iter_rows(named=True):
        code = f"{row['c1']}.{row['c2']}.{row['c3']}"
        say(f"{row['nearness']:.2f}  {row['doc_id']}  code {code}, in {row['drop_name']}")
        say(f"      {row['opening']}", "dim")
    say()
    say("A nearness of 0 is that of an unrelated document. Above 1, topics counts it as a match.")
