"""Queries on the job queue. A job is inserted by the transaction that makes it necessary.

A step changes the database. A post or an event is sent to Discord; its row is kept afterwards to
store the Discord id, and triggers make it due again when its content changes. In SQL, `lane` is
`Job.queue_key` and `receipt` is `Job.discord_object_id`.
"""

import json
from collections.abc import Collection
from typing import Protocol

from core.models.jobs import EventKind, Job, JobKind, PostKind, StepKind
from core.storage.engine.database import Reader, Transaction

_TASKS: dict[str, JobKind] = {task.value: task for task in (*StepKind, *PostKind, *EventKind)}


class JobSubject(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def club_id(self) -> int: ...
    @property
    def channel_id(self) -> int: ...


async def schedule_job(
    tx: Transaction, task: JobKind, subject: JobSubject, due_at: int, *, notifies: bool = False
) -> None:
    """Insert the job or reschedule it to `due_at`. A post that was already sent is edited."""
    queue_keys = {
        StepKind: -subject.club_id,
        PostKind: subject.channel_id,
        EventKind: subject.club_id,
    }
    await tx.execute(
        """
        INSERT INTO jobs (task, subject_id, club_id, lane, due, notifies)
        VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET due = excluded.due, changes = changes + 1, failures = 0
        """,
        task,
        subject.id,
        subject.club_id,
        queue_keys[type(task)],
        due_at,
        notifies,
    )


async def schedule_new_post(tx: Transaction, post: PostKind, subject: JobSubject, now: int) -> None:
    """Schedule a new message, even if this `post` was already sent for `subject`."""
    await delete_subject_jobs(tx, subject.id, post)
    await schedule_job(tx, post, subject, now)


async def request_redraw(tx: Transaction, post: PostKind, subject_id: int) -> None:
    await tx.execute("INSERT INTO redraws (task, subject_id) VALUES (?, ?)", post, subject_id)


async def delete_subject_jobs(tx: Transaction, subject_id: int, *tasks: JobKind) -> None:
    sql = "DELETE FROM jobs WHERE task = ? AND subject_id = ?"
    await tx.execute_many(sql, [(task, subject_id) for task in tasks])


async def list_upcoming_jobs(db: Reader, busy_queue_keys: Collection[int], limit: int) -> list[Job]:
    """Return the earliest `limit` jobs outside `busy_queue_keys`, including those not yet due."""
    rows = await db.fetch_all(
        """
        SELECT task, id, subject_id, club_id, lane, due, changes, failures, attempted_at, receipt,
            notifies
        FROM jobs WHERE due NOT NULL AND lane NOT IN (SELECT value FROM json_each(?))
        ORDER BY due, id LIMIT ?
        """,
        json.dumps([*busy_queue_keys]),
        limit,
    )
    return [Job(_TASKS[task], *fields) for task, *fields in rows]


async def find_due_time(db: Reader, task: JobKind, subject_id: int) -> int | None:
    sql = "SELECT due FROM jobs WHERE task = ? AND subject_id = ?"
    rows = await db.fetch_all(sql, task, subject_id)
    return rows[0][0] if rows else None


async def was_sent_before(db: Reader, post: PostKind, subject_id: int, timestamp: int) -> bool:
    sql = "SELECT 1 FROM jobs WHERE task = ? AND subject_id = ? AND attempted_at < ?"
    return bool(await db.fetch_all(sql, post, subject_id, timestamp))


async def mark_job_attempted(tx: Transaction, job: Job, now: int) -> None:
    await tx.execute("UPDATE jobs SET attempted_at = ? WHERE id = ?", now, job.id)


async def finish_job(
    tx: Transaction, job: Job, discord_object_id: int | None, backoff_until: int
) -> None:
    """Delete a step or mark a post or event as sent, unless the job changed while it ran.

    A changed job stays due. A post or event does not run again before `backoff_until`.
    """
    if isinstance(job.kind, StepKind):
        await tx.execute("DELETE FROM jobs WHERE id = ? AND changes = ?", job.id, job.change_count)
        return
    await tx.execute(
        """
        UPDATE jobs SET due = iif(changes = ?2, NULL, max(due, ?4)), failures = 0,
            receipt = coalesce(?3, receipt), rests_until = ?4
        WHERE id = ?1
        """,
        job.id,
        job.change_count,
        discord_object_id,
        backoff_until,
    )


async def postpone_job(tx: Transaction, job: Job, due_at: int) -> None:
    sql = "UPDATE jobs SET due = max(due, ?), failures = failures + 1 WHERE id = ?"
    await tx.execute(sql, due_at, job.id)


async def delete_job(tx: Transaction, job: Job) -> None:
    await tx.execute("DELETE FROM jobs WHERE id = ?", job.id)
