"""Makes a worker signal itself at one step of its work.

A step is `before` or `after`, then what is being written. It rejoins its group at once and its
leases are short, so that a test needn't wait for those to time out.
"""

import os
import signal

from streams.archive.files import Files
from streams.kafka import client
from streams.kafka.client import KafkaBroker
from streams.segments.in_archive import InArchive
from streams.store.redis_store import RedisStore
from streams.worker import leases


def written(change):
    hashes = {name if name != "state" else field for name, field in change.put}
    if "inbox" in hashes:
        return ["first shard" if change.slot.endswith("/0") else "later shard"]
    kinds = {
        "arrivals": "arrival",
        "sealed": "seal",
        "manifest": "filing",
        "outbox": "trigger",
        "history": "window",
    }
    taken = {"outbox": "sent", "sealed": "drop"}
    return [kinds[k] for k in kinds if k in hashes] + [
        taken[name] for name, _ in change.take if name in taken
    ]


def arm(step, number):
    fired = []

    def reach(moment, kinds):
        if step in (f"{moment} {kind}" for kind in kinds) and not fired:
            fired.append(step)
            os.kill(os.getpid(), number)

    def around(what, work):
        reach("before", what)
        result = work()
        reach("after", what)
        return result

    def archiving(write, what):
        return lambda *args: around([what(args[1])], lambda: write(*args))

    names = {"staged": "staged rows", "joined": "joined rows"}
    for method in ("put", "put_tables"):
        write = archiving(
            getattr(Files, method), lambda path: names.get(path[:6], path.split("/")[0])
        )
        setattr(Files, method, write)
    InArchive.write = archiving(InArchive.write, lambda _: "segment")

    commit, publish = RedisStore.commit, KafkaBroker.publish
    RedisStore.commit = lambda store, changes: [
        around(written(c), lambda c=c: commit(store, [c])[0]) for c in changes
    ]
    KafkaBroker.publish = lambda broker, records: around(
        ["publishing" if "triggers" in records[0].topic else "dead letter"],
        lambda: publish(broker, records),
    )


def become(step, signal_name, member):
    arm(step, getattr(signal, signal_name))
    leases.TERM = 2_000_000
    client.CONSUMER |= {"session.timeout.ms": 6_000} | (
        {"group.instance.id": member} if member else {}
    )
