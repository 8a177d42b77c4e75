"""Prints what `confirm` does to recorded answers, and fails unless docs/true-values.md says the same."""

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmark import load_answers, load_tasks, trios
from stage import SETUPS, staged

PAGE = Path(__file__).parents[2] / "docs/true-values.md"
NAMES = {"alone": "No `confirm`", "pair": "`confirm`", "trio": "`confirm` and `escalate_to`"}
RESAMPLES = 2000

Counts = Counter[tuple[str, str]]
"""How many requests were `asked`, `delivered` and delivered `wrong`, under each setup."""


def total(counts: Iterable[Counts]) -> Counts:
    summed: Counts = Counter()
    for each in counts:
        summed.update(each)
    return summed


def table(by_task: list[Counts]) -> list[str]:
    # Models fail on the same tasks, so whole tasks are resampled, and not single answers.
    draw = random.Random(0)
    resamples = [total(draw.choices(by_task, k=len(by_task))) for _ in range(RESAMPLES)]
    counts = total(by_task)

    def share(of: Callable[[Counts], float]) -> str:
        spread = sorted(map(of, resamples))
        return f"{of(counts):.1%} ({spread[RESAMPLES // 40]:.1%} to {spread[-RESAMPLES // 40]:.1%})"

    def row(setup: str) -> str:
        delivered = share(lambda it: it[setup, "delivered"] / it[setup, "asked"])
        left = share(lambda it: it[setup, "wrong"] / max(it["alone", "wrong"], 1))
        wrong, right = counts[setup, "wrong"], counts[setup, "delivered"] - counts[setup, "wrong"]
        refused = counts[setup, "asked"] - counts[setup, "delivered"]
        cells = [NAMES[setup], right, wrong, refused, delivered, "" if setup == "alone" else left]
        return f"| {' | '.join(map(str, cells))} |".replace("|  |", "| |")

    return [*map(row, SETUPS)]


def main(folder: Path) -> None:
    answers = load_answers(folder)
    tasks = load_tasks(folder)
    seatings = trios([*answers])
    by_task: dict[str, Counts] = {task.id: Counter() for task in tasks}
    with staged(tasks, answers) as ask:
        for models in seatings:
            own: Counts = Counter()
            for task in tasks:
                alone = ask("alone", task, models)
                for setup in SETUPS:
                    answer = ask(setup, task, models) if task.fields and setup != "alone" else alone
                    is_wrong = answer is not None and task.is_wrong(answer)
                    for counts in (own, by_task[task.id]):
                        counts[setup, "asked"] += 1
                        counts[setup, "delivered"] += answer is not None
                        counts[setup, "wrong"] += is_wrong
            each = (f"{setup} {own[setup, 'wrong']} of {own[setup, 'delivered']}" for setup in SETUPS)
            print(f"{', '.join(models)}. Wrong of delivered: {', '.join(each)}", flush=True)

    rows: list[str] = []
    for chosen in ([task for task in tasks if task.fields], tasks):
        rows += table([by_task[task.id] for task in chosen])
        print(f"{len(chosen)} tasks, {len(seatings)} pairs of models", *rows[-len(SETUPS) :], sep="\n")
    hard = [counts for counts in by_task.values() if counts["alone", "wrong"] > len(seatings) / 2]
    rows.append(
        f"{total(hard)['trio', 'wrong']} are on the {len(hard)} tasks that most of the models get wrong"
    )
    print("Of the wrong answers that a tie-breaker leaves,", rows[-1])
    if missing := [row for row in rows if row not in PAGE.read_text(encoding="utf-8")]:
        sys.exit(f"{PAGE.name} lacks these figures:\n" + "\n".join(missing))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
