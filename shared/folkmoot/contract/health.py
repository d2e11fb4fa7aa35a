"""What a check of the stack found."""

from typing import Literal

from pydantic import BaseModel

Verdict = Literal["ok", "unknown", "warning", "fault"]


class Finding(BaseModel):
    check: str
    verdict: Verdict
    found: str
    remedy: str | None = None


def fine(check: str, found: str) -> Finding:
    return Finding(check=check, verdict="ok", found=found)


def unchecked(check: str, found: str, remedy: str | None = None) -> Finding:
    return Finding(check=check, verdict="unknown", found=found, remedy=remedy)


def warning(check: str, found: str, remedy: str) -> Finding:
    return Finding(check=check, verdict="warning", found=found, remedy=remedy)


def fault(check: str, found: str, remedy: str) -> Finding:
    return Finding(check=check, verdict="fault", found=found, remedy=remedy)
