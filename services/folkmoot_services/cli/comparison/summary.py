"""The findings in words and in a table, for the terminal and the report alike."""

import click

from folkmoot.comparing.findings import Difference, Findings, Standing
from folkmoot_services.cli import wording
from folkmoot_services.cli.printing import harmless
from folkmoot_services.cli.tables import print_table


def percent(share: float) -> str:
    return f"{share * 100:.1f}%"


def score_of(team: Standing) -> str:
    low, high = team.interval
    return f"{percent(team.score)} ({low * 100:.0f} to {high * 100:.0f})"


def points(difference: Difference | None) -> str:
    if difference is None:
        return "-"
    low, high = difference.interval
    return f"{difference.mean * 100:+.1f} ({low * 100:+.0f} to {high * 100:+.0f})"


def cost_of(team: Standing) -> str:
    return "unknown" if team.cost_usd is None else wording.cost(team.cost_usd)


def endings(team: Standing) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in team.stop_reasons.items())


def metrics_of(findings: Findings) -> list[str]:
    return list(dict.fromkeys(name for team in findings.teams for name in team.metrics))


def print_findings(findings: Findings) -> None:
    if teams := findings.teams:
        metrics = metrics_of(findings)
        headings = ["TEAM", "N", "SCORE (95%)", f"VS {teams[0].name.upper()}", *map(str.upper, metrics)]
        rows = [
            [
                team.name,
                f"{team.n:,}",
                score_of(team),
                points(team.difference),
                *(f"{team.metrics[name]:.3g}" if name in team.metrics else "-" for name in metrics),
                f"{team.tokens:,}",
                cost_of(team),
                f"{team.latency_s['median']:.1f} s",
                f"{team.failed:,}",
                endings(team),
            ]
            for team in teams
        ]
        print_table([*headings, "TOKENS", "COST", "LATENCY", "FAILED", "STOP REASONS"], rows)
        click.echo()
    click.echo(harmless(findings.verdict))


def caveats(findings: Findings) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = [
        f"{wording.count(rows, 'row')} left out for every team, as {why}. The same command takes them up."
        for why, rows in findings.left_out.items()
    ]
    for team in findings.teams:
        if team.failed:
            notes.append(
                f"{team.name}: {team.failed:,} of {wording.count(team.n, 'run')} failed, and scored 0."
            )
    if len({tuple(team.models) for team in findings.teams if team.models}) > 1:
        used = "; ".join(f"{team.name} on {', '.join(team.models)}" for team in findings.teams if team.models)
        notes.append(f"The teams used different models: {used}.")
    return notes


def notes_on(findings: Findings) -> list[str]:
    runs = findings.runs
    spent = f"{runs['new']:,} new, {runs['reused']:,} reused · {wording.cost(findings.spent_usd)}"
    return [*caveats(findings), f"{wording.count(sum(runs.values()), 'run')}: {spent}"]
