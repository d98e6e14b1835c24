"""`hindwatch run`: a worker on Kafka and Redis."""

import asyncio
import gc
import logging
import signal

from hindwatch.files import baseline
from hindwatch.serve.server import serve
from streams.config.settings import Settings
from streams.kafka.client import KafkaBroker
from streams.store.memory_store import MemoryStore
from streams.store.redis_store import RedisStore
from streams.store.state import State
from streams.worker import webhook
from streams.worker.agents import Agents
from streams.worker.worker import Worker

log = logging.getLogger("hindwatch")


async def run(settings: Settings) -> None:
    for name, model in settings.models.items():
        baseline.prime(State(MemoryStore(), name, model))  # so that a bad file stops it at once
    store = RedisStore(settings.redis, settings.name, remembered="head")
    worker = Worker(settings, store, KafkaBroker(settings), baseline.prime)
    gc.freeze()  # what is there by now stays
    agents = stoppable(Agents(worker))
    async with serve(worker) as url:
        log.info("Watching %s. Serving %s", ", ".join(settings.models), url)
        await asyncio.gather(agents.run(), webhook.deliver(worker, agents.stopping))


def stoppable(agents: Agents) -> Agents:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, agents.stopping.set)
    return agents
