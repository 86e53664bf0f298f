"""Times deriving and executing edit programs against their yardsticks, in CPU time.

python benchmarks/programs.py DATA/pairs
"""

import argparse
import json
import random
import time
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from xopen import xopen

from ultrax_assets import apply_program, derive_program, refine

Pair = tuple[str, str]
FILTER_CALLS = 20  # The paper trains its refiner on programs of fewer calls.


def seconds(function: Callable[[str, str], object], pairs: Sequence[Pair], runs: int = 1) -> float:
    def run() -> float:
        start = time.process_time()
        for pair in pairs:
            function(*pair)
        return time.process_time() - start

    return min(run() for _ in range(runs))


def all_pairs_difflib(raw: str, clean: str) -> None:
    """The similarity of every raw line to every clean line, with each clean line indexed once."""
    for clean_line in clean.split("\n"):
        matcher = SequenceMatcher(None, "", clean_line)
        for raw_line in raw.split("\n"):
            matcher.set_seq1(raw_line)
            matcher.ratio()


def deriving(pairs: list[Pair], sample_size: int) -> list[Pair]:
    """Returns each raw text with its program."""
    work = [(raw, derive_program(raw, clean)) for raw, clean in pairs]
    exact = sum(apply_program(*job).text == pair[1] for job, pair in zip(work, pairs, strict=True))
    print(f"derive: {exact} of {len(pairs)} exact", end=", ")
    print(f"{len(pairs) / seconds(derive_program, pairs):.0f} pairs/s")
    sample = random.Random(0).sample(pairs, sample_size)
    peer, ours = seconds(all_pairs_difflib, sample), seconds(derive_program, sample, 3)
    print(f"  {sample_size} pairs: difflib {peer:.1f} s, ours {ours:.3f} s, {peer / ours:.0f} x")
    return work


def executing(name: str, work: list[Pair]) -> None:
    calls = sum(program.count("\n") + 1 for _, program in work) / len(work)
    both = (lambda text, _: "\n".join(text.split("\n")), apply_program)
    turns = [[seconds(function, work) for function in both] for _ in range(9)]
    floor, ours = map(min, zip(*turns, strict=True))
    print(
        f"execute {name}: {len(work)} documents, {calls:.1f} calls each, "
        f"{len(work) / ours:,.0f} docs/s, {ours / floor:.2f} x split and join"
    )


def hard_cases(size: int) -> Iterator[tuple[str, str, str]]:
    """Texts of `size` lines, or of one line with about ten times as many characters."""
    rng = random.Random(0)
    distinct = [f"This is line number {n} of the text" for n in range(size)]
    repeated = rng.choices(["Share", "Like", "", "Reply"], k=size)
    words = rng.choices([f"word{n}" for n in range(10_000, 11_000)], k=size)

    def thinned(items: list[str]) -> list[str]:
        return [item + "s" * (rng.random() < 0.01) for item in items if rng.random() > 0.01]

    yield "distinct lines", "\n".join(distinct), "\n".join(thinned(distinct))
    yield "repeated lines", "\n".join(repeated), "\n".join(thinned(repeated))
    yield "every line edited", "\n".join(distinct), ".\n".join(distinct)
    yield "nothing in common", "\n".join(distinct), "\n".join(words)
    yield "one line", " ".join(words), " ".join(thinned(words))
    yield "one line of one letter", "a" * 10 * size, "a" * 5 * size + "b" + "a" * 5 * size


def scaling() -> None:
    print("25,000 then 100,000 lines (or a 0.25 then 1 MB line); linear work grows 4 x")
    for cases in zip(hard_cases(25_000), hard_cases(100_000), strict=True):
        derive, execute = [], []
        for _, raw, clean in cases:
            start = time.process_time()
            program = derive_program(raw, clean)
            middle = time.process_time()
            assert apply_program(raw, program).text == clean
            derive.append(middle - start)
            execute.append(time.process_time() - middle)
        print(
            f"  {cases[0][0]}: derive {derive[0]:.2f} s, {derive[1]:.2f} s; "
            f"execute {execute[0]:.3f} s, {execute[1]:.3f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="a folder of .jsonl.zst files with raw and clean")
    parser.add_argument("--sample", type=int, default=20, help="pairs that difflib is timed on")
    arguments = parser.parse_args()
    pairs: list[Pair] = []
    for path in sorted(arguments.pairs.glob("*.jsonl.zst")):
        with xopen(path, "rb") as file:
            pairs += [(row["raw"], row["clean"]) for row in map(json.loads, file) if "raw" in row]
    work = deriving(pairs, arguments.sample)
    short = [job for job in work if job[1].count("\n") + 1 < FILTER_CALLS]
    executing(f"programs of under {FILTER_CALLS} calls", short)
    executing("all programs", work)
    raws = [raw for raw, _ in pairs]
    executing("the built-in refiner's", [(raw, refine([raw])[0].program) for raw in raws])
    scaling()


if __name__ == "__main__":
    main()
