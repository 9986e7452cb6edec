"""Prints scores, and their ratios to references and to an earlier run. A ratio above 1 is always in our favour."""

from collections import Counter
from collections.abc import Mapping

from cases import Group, Metric, Outcome, Settings
from results import GroupResult

# Cases within this share of their earlier score count as level.
LEVEL = 0.01
SHOWN_FAILURES = 3


def number(score: float) -> str:
    """Small scores get more decimals, so that none needs an exponent."""
    if score >= 10:
        return f"{score:.1f}"
    return f"{score:.3f}" if score >= 0.1 else f"{score:.5f}"


def print_heading(group: Group, settings: Settings) -> None:
    direction = "higher" if group.metric.higher_is_better else "lower"
    notes = [f"{group.metric.name}, {direction} is better"]
    if settings.held_out:
        notes.append("held-out data")
    if settings.every > 1:
        notes.append(f"thinned to 1 in {settings.every}, and --every 1 takes all")
    print(f"\n{group.name}: {'; '.join(notes)}", flush=True)


def print_case(name: str, metric: Metric, outcome: Outcome, seconds: float, before: Outcome | None) -> None:
    line = f"  {name:20}{number(outcome.score):>9}{seconds:7.1f} s"
    if before is not None:
        line += f"   was {number(before.score):>8} {metric.gain(outcome.score, before.score):7.3f}x"
    if outcome.references:
        line += "   " + ", ".join(f"{label} {number(score)}" for label, score in outcome.references.items())
    print(line, flush=True)

    if outcome.failures:
        print(f"    FAILED forecasts, each a total miss: {len(outcome.failures)}")
        for message, count in Counter(outcome.failures).most_common(SHOWN_FAILURES):
            print(f"      {count} x {message}", flush=True)


def print_seconds(peers: Mapping[str, float]) -> None:
    if peers:
        print("    " + ", ".join(f"{name} {seconds:.1f} s" for name, seconds in peers.items()), flush=True)


def print_summary(group: Group, result: GroupResult, before: GroupResult | None) -> None:
    metric = group.metric
    scores = scores_of(result)
    line = f"{group.name:9}{number(metric.mean(list(scores.values()))):>9} {metric.name}"
    line += f", in {sum(result.seconds.values()):.0f} s"
    if result.every > 1:
        line += f", thinned to 1 in {result.every}"
    if failures := sum(len(outcome.failures) for outcome in result.outcomes.values()):
        line += f", with {failures} FAILED"
    print(line)

    references: dict[str, dict[str, float]] = {}
    for case, outcome in result.outcomes.items():
        for label, score in outcome.references.items():
            references.setdefault(label, {})[case] = score
    if before is not None:
        references["the earlier run"] = scores_of(before)
    for label, theirs in references.items():
        print(f"    against {label + ':':18}{comparison(metric, scores, theirs)}")


def scores_of(result: GroupResult) -> dict[str, float]:
    return {case: outcome.score for case, outcome in result.outcomes.items()}


def comparison(metric: Metric, ours: Mapping[str, float], theirs: Mapping[str, float]) -> str:
    """The ratio of the two means over the cases that both have, and how those cases are spread."""
    gains = {case: metric.gain(ours[case], theirs[case]) for case in ours if case in theirs}
    if not gains:
        return "no case in common"
    our_mean = metric.mean([ours[case] for case in gains])
    their_mean = metric.mean([theirs[case] for case in gains])
    better = sum(gain > 1 + LEVEL for gain in gains.values())
    worse = sum(gain < 1 - LEVEL for gain in gains.values())

    text = (
        f"{metric.gain(our_mean, their_mean):.3f}x; {better} better, {len(gains) - better - worse} level, {worse} worse"
    )
    if worse:
        worst = min(gains, key=lambda case: gains[case])
        text += f"; worst {worst} {gains[worst]:.3f}x"
    return text
