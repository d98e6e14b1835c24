"""The Faust app: the record, evaluate and decide agents, and the loops that feed them.

    broker ─► batches ─► record
    pulse ──► shards ──► evaluate
          └─► models ──► decide

steps.py gives the order of the work. The same app runs live and in the demo: only the worker's
store and broker differ.
"""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import faust
from faust.app.base import BootStrategy
from faust.types import ChannelT
from mode import CrashingSupervisor, ServiceT

from streams.errors import UnavailableError
from streams.store.state import State
from streams.worker import steps
from streams.worker.pulse import Due
from streams.worker.steps import Stage, Step
from streams.worker.worker import Worker

RETRY, HURRIED = 1.0, 0.05  # seconds
THREADS = 8  # for the small steps of all models
AGENTS = (Stage.RECORD, Stage.EVALUATE, Stage.DECIDE)


class _AgentsOnly(BootStrategy):
    def server(self) -> Iterable[ServiceT]:
        return self.agents()


class _App(faust.App):
    """An app without Faust's consumer, tables, web server or data folder."""

    BootStrategy = _AgentsOnly

    async def on_first_start(self) -> None:
        pass

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()

    async def on_started(self) -> None:
        pass


@dataclass
class Task:
    """What is sent to an agent. The sender waits for `done`, so that nothing piles up."""

    steps: list[Step]  # one, which the agent takes out: Faust's event must not keep a batch alive
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Agents:
    def __init__(self, worker: Worker, tick: float = 1.0) -> None:
        self.worker, self.tick = worker, tick
        self.stopping = asyncio.Event()
        # The large steps keep to one thread each, which bounds the memory that they take.
        reading, joining = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._threads = {
            Stage.PULSE: ThreadPoolExecutor(1),  # which keeps the worker present, whatever hangs
            Stage.LAG: ThreadPoolExecutor(THREADS),  # so that a silent Kafka holds up no clock
            Stage.FETCH: reading,
            Stage.RECORD: reading,
            Stage.EVALUATE: joining,
            Stage.DECIDE: joining,
            Stage.MAINTAIN: joining,
        }
        self._others = ThreadPoolExecutor(min(2 + 2 * len(worker.states), THREADS))

    async def run(self) -> None:
        """Work until `stopping` is set, and finish the batch in hand. A bug that is no one
        model's ends the worker, since carrying on past one could lose events.
        """
        worker = self.worker
        app = _App(worker.settings.name, web_enabled=False, agent_supervisor=CrashingSupervisor)
        channels = {stage: self._agent(app, stage) for stage in AGENTS}

        async def take(sequence: Iterable[Step]) -> None:
            for step in sequence:
                channel = channels.get(step.stage)
                await (self._run(step) if channel is None else _ask(channel, step))

        async def read() -> None:
            await take(steps.read(worker))

        async def keep_time(state: State) -> None:
            await take(steps.turn(worker, state))
            while worker.reader.behind(state) and not self.stopping.is_set():
                await self._pause(HURRIED)
                await take(steps.turn(worker, state))

        async def measure_lag(state: State) -> None:
            await self._run(steps.survey(worker, state))

        turns, surveys = ({own.name: asyncio.Event() for own in worker.states} for _ in range(2))

        async def keep_watch() -> None:
            due: list[Due] = []
            while not self.stopping.is_set():
                await self._run(Step(Stage.PULSE, lambda: due.append(worker.look())))
                found = due.pop() if due else Due()
                for events, names in ((turns, found.turns), (surveys, found.surveys)):
                    for name in names:
                        events[name].set()
                await self._pause(self.tick)
            for event in (*turns.values(), *surveys.values()):
                event.set()

        await app.start()
        try:
            await asyncio.gather(
                self._until_done(Step(Stage.OPEN, worker.open)),
                self._until_done(Step(Stage.PREPARE, worker.broker.prepare)),
            )
            await asyncio.gather(*map(measure_lag, worker.states))
            worker.health.started = True
            await asyncio.gather(
                self._every(0, read),
                self._every(self.tick, take, [Step(Stage.ANNOUNCE, worker.announce)]),
                keep_watch(),
                *(self._whenever(turns[own.name], keep_time, own) for own in worker.states),
                *(self._whenever(surveys[own.name], measure_lag, own) for own in worker.states),
            )
        finally:
            self.stopping.set()
            for threads in (*self._threads.values(), self._others):
                await asyncio.to_thread(threads.shutdown)
            await asyncio.to_thread(worker.close)
            await app.stop()

    async def _every(
        self, seconds: float, work: Callable[..., Awaitable[None]], *args: Any
    ) -> None:
        while not self.stopping.is_set():
            await work(*args)
            await (self._pause(seconds) if seconds else asyncio.sleep(0))

    async def _whenever(
        self, due: asyncio.Event, work: Callable[[State], Awaitable[None]], state: State
    ) -> None:
        while not self.stopping.is_set() and await due.wait() and not self.stopping.is_set():
            due.clear()
            await work(state)

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.stopping.wait()

    async def _until_done(self, step: Step) -> None:
        while not self.stopping.is_set() and not await self._run(step):
            self.worker.health.member(False)

    def _agent(self, app: faust.App, stage: Stage) -> ChannelT[Any]:
        """Add the agent that runs a stage's steps, one at a time. Returns its channel."""
        channel = app.channel()

        @app.agent(channel, name=str(stage))
        async def answer(tasks: AsyncIterable[Task]) -> None:
            async for task in tasks:
                try:
                    await self._run(task.steps.pop())
                    task.done.set_result(None)
                except Exception as error:
                    task.done.set_exception(error)

        return channel

    async def _run(self, step: Step) -> bool:
        """Run a blocking step off the event loop. An outage is noted, and gives False."""
        health = self.worker.health
        health.began(step.activity)
        threads = self._threads.get(step.stage, self._others)
        try:
            await asyncio.get_running_loop().run_in_executor(threads, step.work)
        except UnavailableError as fault:
            health.failed(step.activity, fault)
            await self._pause(RETRY)
            return False
        health.succeeded(step.activity)
        return True


async def _ask(channel: ChannelT[Any], step: Step) -> None:
    task = Task([step])
    await channel.send(value=task)
    await task.done
