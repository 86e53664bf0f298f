"""What `train-refiner` prints."""

import shlex

import msgspec

from corpusmill.cli.terminal import print_table, say
from corpusmill.engine.planner import Planner
from io_managers.errors import SettingsError
from io_managers.records import Version
from resources.steps.context import DROPS, Context
from ultrax_assets.steps.op_programs import REFINER
from ultrax_assets.steps.refiner_model import folder_of
from ultrax_assets.steps.training_set import MixNotes
from ultrax_assets.training.judge import MARKS
from ultrax_assets.training.settings import TRAINING

FIGURES = ("precision", "recall", "f1", "calls", "valid_calls", "tokens_kept", "non_empty")
JUDGED = ("judged", *MARKS, "judge_score", "low_scores")


def print_summary(context: Context) -> None:
    """Shows the assets that match the settings, so never a result of an earlier run."""
    if not context[TRAINING].pairs and not context.partitions("drop"):
        raise SettingsError("There is nothing to learn from. Name DROPS, or --pairs FILE.")
    states = Planner(context).plan(["refiner_evaluation"])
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
            show(context, version)
            say()


def _print_prompts(context: Context, version: Version) -> None:
    prompts = context.store.table(version, "expert_prompts").drop("prompt")
    say('The expert\'s prompts, scored out of 10 (corpusmill sql "FROM prompt_rounds"):', "bold")
    print_table([name.replace("_", " ") for name in prompts.columns], prompts.rows())


def _print_supervision(context: Context, version: Version) -> None:
    counts = version.counts
    read = f" of {counts['rows_read']:,} rows read" if "rows_read" in counts else ""
    say(
        f"{version.rows('pairs'):,} pairs{read}: {counts.get('held_out', 0):,} are held out, "
        f"and the others give {version.rows('examples'):,} examples",
        "bold",
    )
    for earlier in context.store.lineage([version]):
        for what, count in sorted(earlier.counts.items()):
            if " left out: " in what:
                say(f"  {count:,} {what}")


def _print_mix(context: Context, version: Version) -> None:
    say(f"Training set of {version.counts['examples']:,} examples:", "bold")
    mix = MixNotes.of(version).mix
    rows = [
        [
            row["calls"],
            row["available"],
            row["drawn"],
            f"{row['share']:.1%}",
            f"{row['wanted']:.1%}",
        ]
        for row in mix
    ]
    print_table(list(mix[0]), rows)


def _print_evaluation(context: Context, version: Version) -> None:
    table = context.store.table(version, "evaluation")
    names = [*FIGURES, *(JUDGED if "judge" in version.recipe else ())]
    say(f"On {table['documents'][-1]:,} held-out documents:", "bold")
    print_table(["", *table["candidate"]], ([n.replace("_", " "), *table[n]] for n in names))
    mix = msgspec.json.decode(table["call_mix"][-1])
    say(f"  The trained refiner's calls: {', '.join(f'{n:,} {call}' for call, n in mix.items())}")


def _print_switch(context: Context, version: Version) -> None:
    folder, refiner = str(folder_of(context.store, version)), context[REFINER]
    settings = [] if refiner.kind in ("builtin", "cascade") else ["refiner.kind=builtin"]
    if refiner.model == folder and not settings:
        say(f"The pipeline uses this refiner: {folder}")
        return
    drops = [] if context[DROPS] else ["DROPS"]
    command = ["corpusmill", "run", *drops, "--store", str(context.store.root)]
    for setting in [*settings, f"refiner.model={folder}"]:
        command += ["--set", setting]
    say("To switch the pipeline to the trained refiner:", "bold")
    say(f"  {shlex.join(command)}")
