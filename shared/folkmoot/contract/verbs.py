"""Every verb of `folkmoot.api`, with its request and its reply."""

from typing import NamedTuple

from pydantic import BaseModel

from folkmoot.contract import replies, requests
from folkmoot.contract.requests import About
from folkmoot.task import Task
from folkmoot.teamwork.forking import Fork, Retry
from folkmoot.validation import Form


class Verb(NamedTuple):
    request: type[BaseModel]
    reply: type[BaseModel]
    summary: str


class Nothing(Form):
    pass


VERBS = {
    "submit": Verb(Task, replies.Accepted, "Start a run. Replies once it is accepted."),
    "ensure": Verb(requests.Wanted, replies.Ensured, "A run for a task, reusing one that did the same work."),
    "validate": Verb(requests.Draft, replies.Valid, "Check a task without running it."),
    "get": Verb(About, replies.Run, "A run's status, open questions and result."),
    "task": Verb(About, Task, "The task that a run began with."),
    "details": Verb(About, replies.Details, "The pattern's own details so far."),
    "progress": Verb(requests.ProgressQuery, replies.Progress, "How far many runs have come."),
    "events": Verb(requests.EventsQuery, replies.Events, "A page of a run's journaled events."),
    "list": Verb(requests.ListQuery, replies.Runs, "Runs, newest first."),
    "cancel": Verb(requests.Cancel, replies.Cancelled, "Stop a run, or a nested team."),
    "answer": Verb(requests.Answer, replies.AnswerNoted, "Answer a question, or approve or deny a call."),
    **{
        name: Verb(
            requests.Signal, replies.Noted, f"Send the signal `{name}` to a pattern that listens for it."
        )
        for name in ("feedback", "add_task", "assign_task", "complete_task")
    },
    "signal": Verb(requests.NamedSignal, replies.Noted, "Send any signal that a pattern listens for."),
    "fork": Verb(Fork, replies.Accepted, "A new run that keeps all that began before a step."),
    "retry": Verb(Retry, replies.Accepted, "A new run that keeps the steps that succeeded."),
    "export": Verb(About, replies.Export, "A whole run as one document."),
    "entries": Verb(requests.EntriesQuery, replies.Entries, "A page of a journal as it is stored."),
    "delete": Verb(About, replies.Deleted, "Remove a run that has ended."),
    "patterns": Verb(Nothing, replies.Patterns, "The patterns."),
    "teams": Verb(Nothing, replies.Teams, "The operator's named teams."),
    "models": Verb(Nothing, replies.Models, "The models that a task may name."),
    "agents": Verb(Nothing, replies.Agents, "The services, tools and custom agents that are up."),
    "stats": Verb(Nothing, replies.Stats, "Runs, queues, budgets and cool-downs."),
    "doctor": Verb(Nothing, replies.Findings, "Check the stack."),
    "unpark": Verb(About, replies.Unparked, "Replay a parked run once more."),
    "set_aside": Verb(requests.Page, replies.SetAside, "The messages that could not be read."),
    "resubmit": Verb(requests.Resubmit, replies.Accepted, "Submit a message that was set aside."),
    "discard": Verb(About, replies.Named, "Remove a message that was set aside."),
    "blob_put": Verb(requests.BlobChunk, replies.Blob, "Upload a chunk of a request that is too large."),
    "blob_get": Verb(requests.BlobQuery, replies.BlobData, "Read a chunk of a reply that is too large."),
}
