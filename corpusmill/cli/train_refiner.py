"""What `train-refiner` prints."""

import json
import shlex

from corpusmill.cli.terminal import print_table, say
from corpusmill.engine.planner import plan
from corpusmill.mill import Mill
from io_managers.errors import SettingsError
from io_managers.records import Version
from io_managers.schemas.training import MARKS
from ultrax_assets.steps.refiner_model import folder_of

FIGURES = ("precision", "recall", "f1", "calls", "valid_calls", "tokens_kept", "non_empty")
JUDGED = ("judged", *MARKS, "judge_score", "low_scores")


def print_summary(mill: Mill) -> None:
    """Shows the assets that match the settings, so never a result of an earlier run."""
    if not mill.settings.training.pairs and not mill.partitions("drop"):
        raise SettingsError("There is nothing to learn from. Name DROPS, or --pairs FILE.")
    states = plan(mill, ["refiner_evaluation"])
    current = {state.node.asset: state.version for state in states if state.status == "current"}
    sections = {
        "expert_prompt": _print_prompts,
        "supervision": _print_supervision,
        "training_set": _print_mix,
        "refiner_evaluation": _print_evaluation,
        "refiner_model": _print_switch,
    }
    for asset, show in sections.items():
        if version := current.get(asset):
            show(mill, version)
            say()


def _print_prompts(mill: Mill, version: Version) -> None:
    prompts = mill.store.table(version, "expert_prompts").drop("prompt")
    say('The expert\'s prompts, scored out of 10 (corpusmill sql "FROM prompt_rounds"):', "bold")
    print_table([name.replace("_", " ") for name in prompts.columns], prompts.rows())


def _print_supervision(mill: Mill, version: Version) -> None:
    counts = version.counts
    read = f" of {counts['rows_read']:,} rows read" if "rows_read" in counts else ""
    say(
        f"{version.rows('pairs'):,} pairs{read}: {counts.get('held_out', 0):,} are held out, "
        f"and the others give {version.rows('examples'):,} examples",
        "bold",
    )
    for earlier in mill.store.lineage([version]):
        for what, count in sorted(earlier.counts.items()):
            if " left out: " in what:
                say(f"  {count:,} {what}")


def _print_mix(mill: Mill, version: Version) -> None:
    say(f"Training set of {version.counts['examples']:,} examples:", "bold")
    rows = [
        [
            row["calls"],
            row["available"],
            row["drawn"],
            f"{row['share']:.1%}",
            f"{row['wanted']:.1%}",
        ]
        for row in version.notes["mix"]
    ]
    print_table(list(version.notes["mix"][0]), rows)


def _print_evaluation(mill: Mill, version: Version) -> None:
    table = mill.store.table(version, "evaluation")
    names = [*FIGURES, *(JUDGED if "judge" in version.recipe else ())]
    say(f"On {version.notes['documents']:,} held-out documents:", "bold")
    print_table(["", *table["candidate"]], ([n.replace("_", " "), *table[n]] for n in names))
    mix = json.loads(version.notes["call_mix"])
    say(f"  The trained refiner's calls: {', '.join(f'{n:,} {call}' for call, n in mix.items())}")


def _print_switch(mill: Mill, version: Version) -> None:
    folder, refiner = str(folder_of(mill.store, version)), mill.settings.refiner
    settings = [] if refiner.kind in ("builtin", "cascade") else ["refiner.kind=builtin"]
    if refiner.model == folder and not settings:
        say(f"The pipeline uses this refiner: {folder}")
        return
    drops = [] if mill.settings.drops else ["DROPS"]
    command = ["corpusmill", "run", *drops, "--store", str(mill.store.root)]
    for setting in [*settings, f"refiner.model={folder}"]:
        command += ["--set", setting]
    say("To switch the pipeline to the trained refiner:", "bold")
    say(f"  {shlex.join(command)}")
