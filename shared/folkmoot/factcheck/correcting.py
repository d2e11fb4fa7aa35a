"""Writes the text again: a wrong sentence is replaced, and one that cannot be put right is marked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from folkmoot.errors import StepError
from folkmoot.factcheck.checker import Finding
from folkmoot.factcheck.claims import Sentence
from folkmoot.factcheck.evidence import can_replace, figures_of
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.run import Run

_MARKS = {
    "contradicted": "contradicted",
    "superseded": "out of date",
    "disputed": "sources disagree",
    "not_found": "no source found",
    "unchecked": "not checked",
}
_MERGE = "Write the sentence once, with all of these corrections and no other change. Reply with only that."


def _faults(findings: Iterable[Finding]) -> dict[Sentence, list[Finding]]:
    faults = defaultdict(list)
    for finding in findings:
        if finding.verdict != "supported":
            faults[finding.claim.sentence].append(finding)
    return faults


def _corrections(faults: list[Finding]) -> list[str]:
    return list(dict.fromkeys(fault.correction for fault in faults if fault.correction))


def _merges(wording: str, sentence: str, corrections: list[str]) -> bool:
    """The editor is held to what a checker is, and must keep each figure that a checker put in."""
    made = " ".join(corrections)
    is_complete = figures_of(made) - figures_of(sentence) <= figures_of(wording)
    return is_complete and "\n" not in wording and can_replace(sentence, wording, made)


async def merge(run: Run, findings: Iterable[Finding]) -> dict[Sentence, str]:
    """The editor's wording of each sentence that several checkers corrected, each for its own claim."""
    merged, editor = {}, run.role("editor")

    async def edit(sentence: Sentence, corrections: list[str]) -> None:
        prompt = ["The sentence:", sentence.text, "Its corrections:", *corrections, _MERGE]
        try:
            wording = (await run.ask(editor, *prompt)).text.strip()
        except StepError as error:
            note_failure(run, error, agent=editor.name)
            return
        if _merges(wording, sentence.text, corrections):
            merged[sentence] = wording

    wanted = {sentence: _corrections(faults) for sentence, faults in _faults(findings).items()}
    await run.gather(edit(sentence, several) for sentence, several in wanted.items() if len(several) > 1)
    return merged


def corrected(text: str, findings: Iterable[Finding], merged: Mapping[Sentence, str]) -> str:
    parts, place = [], 0
    for sentence, faults in sorted(_faults(findings).items()):
        made = _corrections(faults)
        wording = made[0] if len(made) == 1 else merged.get(sentence)
        parts += [text[place : sentence.start], wording or text[sentence.start : sentence.end]]
        for fault in faults:
            if not (wording and fault.correction):
                which = "" if fault.claim.text == sentence.text else f": {fault.claim.text}"
                parts.append(f" [{_MARKS[fault.verdict]}{which}]")
        place = sentence.end
    return "".join([*parts, text[place:]])
