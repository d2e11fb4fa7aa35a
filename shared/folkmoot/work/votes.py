"""Counts votes in code. No model is asked."""

import math

from pydantic import BaseModel

from folkmoot.teamwork.choices.answers import match_key


class Ballots(BaseModel):
    answers: dict[str, str]  # by voter
    weights: dict[str, float] = {}


class Pile(BaseModel):
    answer: str  # as its first voter wrote it
    votes: float
    voters: list[str]


class Count(BaseModel):
    answer: str  # in a tie, the tied answer that was given first
    confidence: float  # its share of all the votes
    tally: list[Pile]  # most votes first
    tied: list[str]  # the answers that share first place; empty if one has it alone


def count(ballots: Ballots) -> Count:
    piles: dict[str, Pile] = {}
    for voter, answer in ballots.answers.items():
        pile = piles.setdefault(match_key(answer), Pile(answer=answer, votes=0, voters=[]))
        pile.voters.append(voter)
    for pile in piles.values():
        votes = math.fsum(ballots.weights.get(voter, 1) for voter in pile.voters)
        pile.votes = float(f"{votes:.12g}")  # 0.1 and 0.2 must tie with 0.3
    tally = sorted(piles.values(), key=lambda pile: -pile.votes)
    first = [pile.answer for pile in tally if pile.votes == tally[0].votes]
    confidence = tally[0].votes / math.fsum(pile.votes for pile in tally)
    return Count(answer=first[0], confidence=confidence, tally=tally, tied=first if len(first) > 1 else [])
