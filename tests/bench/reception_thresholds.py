"""The accuracy and error rates of speech reception thresholds, for seeded simulated listeners.

Every track is chosen by the method's own scheduler, and analysed by its own outcome.

python tests/bench/reception_thresholds.py accuracy|errors|ends [RUNS] [SEED]
"""

import math
import sys
from random import Random

import numpy as np
import pandas as pd

from mos_analysis import CodedRatings, Family
from mos_app.methods import Item, PastTrial, Situation, method_named

METHOD = method_named("srt")
OUTCOME = METHOD.outcome
SNRS = tuple(range(-16, 5, 2))
UNEVEN = (-16, -13, -12, -9, -8, -7, -4, -2, 1, 4)
# What differs from listeners with a slope of 15% per dB, whose every sentence is right or wrong.
ACCURACY_CASES = {
    "whole sentences": {},
    "whole sentences, sd 1 dB": {"spread": 1.0},
    "whole sentences, sd 2 dB": {"spread": 2.0},
    "five words": {"words": 5},
    "five words, sd 2 dB": {"words": 5, "spread": 2.0},
    "whole sentences, uneven SNRs": {"snrs": UNEVEN},
    "whole sentences, 10% per dB": {"slope": 0.10},
    "whole sentences, 20% per dB": {"slope": 0.20},
    "whole sentences, 3% lapses": {"lapses": 0.03},
}
THRESHOLDS = (-15, -14, -13, -11.5, -9, -6, -3.3, -0.5, 1, 2, 3)
# The listeners, the sentences, the words in each, and the sd in dB of sentence by system.
ERROR_CASES = [
    (8, 45, 1, 0.7),
    (20, 45, 1, 0.0),
    (20, 45, 5, 0.7),
    (20, 120, 5, 0.7),
    (40, 45, 1, 1.0),
]
LISTENER, LISTENER_SYSTEM, SENTENCE = 1.5, 0.7, 1.0  # standard deviations in dB


def track(midpoints, random, snrs=SNRS, slope=0.15, words=1, lapses=0.0):
    """The SNR and score of a trial for each sentence, given the SNR at which it is half heard."""
    items, history = [Item(str(snr), attributes={"snr_db": str(snr)}) for snr in snrs], []
    for midpoint in midpoints:
        situation = Situation(("a",), history, items, [], [("a",)], random)
        item, condition = METHOD.scheduler.choose(situation)
        chance = 1 / (1 + math.exp(4 * slope * (midpoint - item.number("snr_db"))))
        right = sum(random.random() < chance for _ in range(words)) * (random.random() >= lapses)
        history.append(PastTrial(item, condition, [("a", 100 * right / words)], {}))
    return [(each.item.number("snr_db"), each.score) for each in history]


def accuracy(threshold, runs, seed=0, spread=0.0, **listener):
    """The bias and the root mean square error in dB of 20 sentences, and the share flagged."""
    random, errors = Random(f"{seed}/{threshold}"), []
    for _ in range(runs):
        trials = track([random.gauss(threshold, spread) for _ in range(20)], random, **listener)
        errors.append(OUTCOME.threshold(pd.DataFrame(trials, columns=["snr_db", "score"])))
    kept = np.array(errors)[np.isfinite(errors)] - threshold
    return kept.mean(), np.sqrt(np.mean(kept**2)), 1 - len(kept) / runs


def study(listeners, sentences, words, interaction, random, means=(-6.0, -6.0)):
    """The trials of a study, its items, and each system's true mean for these very sentences."""
    general = [random.gauss(0, SENTENCE) for _ in range(sentences)]
    own = [[mean + each + random.gauss(0, interaction) for each in general] for mean in means]
    rows = []
    for listener in range(listeners):
        hearing = random.gauss(0, LISTENER)
        heard = random.sample(range(sentences), 20 * len(means))
        for system, midpoints in enumerate(own):
            shift, drawn = hearing + random.gauss(0, LISTENER_SYSTEM), heard[system :: len(means)]
            trials = track([shift + midpoints[n] for n in drawn], random, words=words)
            rows += [
                (f"SIMULATED-{listener}", f"s{n}_{snr}", f"system{system}", score, snr, f"s{n}")
                for n, (snr, score) in zip(drawn, trials, strict=True)
            ]
    table = pd.DataFrame(
        rows, columns=["listener", "item", "system", "score", "snr_db", "sentence"]
    )
    items = table[["item", "snr_db", "sentence"]].drop_duplicates()
    return table.drop(columns=["snr_db", "sentence"]), items, np.mean(own, axis=1)


def error_rates(listeners, sentences, words, interaction, runs, seed=0):
    """In percent: the coverage of means, and the false positives of two systems that are equal.

    The systems are equal over all possible sentences, and not on the ones that a study draws. The
    third value is the false positives of a comparison over listeners alone.
    """
    random, found = Random(seed), []
    for _ in range(runs):
        table, items, truth = study(listeners, sentences, words, interaction, random)
        rows = OUTCOME.observations(table, items).dropna(subset="score")
        means = OUTCOME.means(CodedRatings.from_table(rows), Family())
        covers = (means["ci_low"] <= truth) & (truth <= means["ci_high"])
        plain = super(type(OUTCOME), OUTCOME)._tested_pairs(rows, ())
        found.append((covers.mean(), OUTCOME.pairs(rows)["p"][0] < 0.05, plain["p"][0] < 0.05))
    return 100 * np.mean(found, axis=0)


def near_an_end(mean, runs, seed=0):
    """In percent: how often a system near the easy end gets an interval, and a wrong one.

    The third value is the baseline: wrong intervals if the tracks that ran off are left out.
    """
    random, found = Random(seed), []
    for _ in range(runs):
        table, items, (truth,) = study(20, 45, 1, 0.7, random, (mean,))
        rows = OUTCOME.observations(table, items)
        ours, baseline = (
            OUTCOME.means(CodedRatings.from_table(own), Family())
            for own in (rows, rows[[not each.flag for each in rows["track"]]])
        )
        ours = OUTCOME.with_ranking(ours, None, rows, Family(against="system0"))
        misses = [(each.ci_low[0] > truth) | (each.ci_high[0] < truth) for each in (ours, baseline)]
        found.append((ours["ci_low"].notna()[0], *misses))
    return 100 * np.mean(found, axis=0)


if __name__ == "__main__":
    runs, seed = (int(each) for each in [*sys.argv[2:], *("1000", "0")[len(sys.argv) - 2 :]])
    for name, case in ACCURACY_CASES.items() if sys.argv[1] == "accuracy" else ():
        print(f"{name}: bias, error and share flagged at each true threshold")
        for threshold in THRESHOLDS:
            print(
                "  {:5}: {:5.2f} {:.2f} {:.1%}".format(
                    threshold, *accuracy(threshold, runs, seed, **case)
                )
            )
    for case in ERROR_CASES if sys.argv[1] == "errors" else ():
        print("{} listeners, {} sentences of {} words, sd {} dB:".format(*case), end=" ")
        text = "coverage {:.1f}, false positives {:.1f} ({:.1f} over listeners alone)"
        print(text.format(*error_rates(*case, runs, seed)), flush=True)
    for mean in (0, 1, 2, 3) if sys.argv[1] == "ends" else ():
        text = "{} dB from the end: an interval {:.1f}, a wrong one {:.1f} ({:.1f} if left out)"
        print(text.format(SNRS[-1] - mean, *near_an_end(mean, runs, seed)), flush=True)
