from functools import partial

import pytest
import trio

from actors.mailbox import Mailbox, NoReply, ask
from actors.sweep import Job, run_sweep
from supervisors.supervisor import Child, GaveUp, RestartPolicy, Supervisor
from tests.world import ungrouped
from vettai.errors import Refusal


async def steady(name, diary, context):
    diary.append(f"{name} started")
    context.ready()
    try:
        while True:
            await trio.sleep(1)
            context.progress()
    finally:
        with trio.CancelScope(shield=True):
            await trio.sleep({"a": 1, "b": 2, "c": 3}[name])
        diary.append(f"{name} stopped")


def restarts(supervisor):
    return {actor["name"]: actor["restarts"] for actor in supervisor.statistics()}


async def test_actors_start_in_order_and_stop_in_reverse(autojump_clock):
    diary = []
    async with trio.open_nursery() as nursery:
        await nursery.start(Supervisor().run, [Child(name, partial(steady, name, diary)) for name in "abc"])
        nursery.cancel_scope.cancel()
    assert diary == ["a started", "b started", "c started", "c stopped", "b stopped", "a stopped"]


@pytest.mark.parametrize("crash", [False, True])
async def test_a_killed_actor_restarts_alone_and_finds_its_mail(autojump_clock, nursery, crash):
    mailbox, read, supervisor = Mailbox(), [], Supervisor()

    async def reader(context):
        context.ready()
        if context.booting:
            await trio.sleep_forever()
        while True:
            read.extend(await mailbox.take(1))

    await nursery.start(supervisor.run, [Child("a", partial(steady, "a", [])), Child("reader", reader, mailbox)])
    mailbox.tell("hello")
    supervisor.kill("reader", crash=crash)
    await trio.sleep(0.5)
    assert (read, restarts(supervisor)) == (["hello"], {"a": 0, "reader": 1})


async def test_crashes_in_a_row_back_off_and_then_stop_everything(autojump_clock):
    starts, diary = [], []

    async def broken(context):
        context.ready()
        starts.append(trio.current_time())
        async with trio.open_nursery():
            raise ValueError("always")

    policy = RestartPolicy(restarts_max=4, backoff_seconds_min=1, backoff_seconds_max=4)
    with pytest.raises(GaveUp, match="broken crashed 5 times in a row"), ungrouped():
        await Supervisor(policy).run([Child("a", partial(steady, "a", diary)), Child("broken", broken)])
    assert starts == [0, 1, 3, 7, 11]
    assert diary == ["a started", "a stopped"]


async def test_progress_forgives_earlier_crashes(autojump_clock, nursery):
    async def flaky(context):
        context.ready()
        await trio.sleep(1)
        context.progress()
        raise ValueError("now and then")

    supervisor = Supervisor(RestartPolicy(restarts_max=2))
    await nursery.start(supervisor.run, [Child("flaky", flaky)])
    await trio.sleep(106)
    assert restarts(supervisor) == {"flaky": 100}


async def test_a_hung_actor_is_restarted_and_an_idle_one_is_not(autojump_clock, nursery):
    async def hung(context):
        context.ready()
        await trio.sleep_forever()

    async def idle(context):
        context.ready()
        while True:
            await Mailbox().take(5)

    supervisor = Supervisor(RestartPolicy(hang_seconds=60))
    await nursery.start(supervisor.run, [Child("hung", hung), Child("idle", idle)])
    await trio.sleep(90)
    assert restarts(supervisor) == {"hung": 1, "idle": 0}
    assert "hung for 60 s" in supervisor.statistics()[0]["lastError"]


async def test_an_actor_that_cannot_be_cancelled_ends_the_process(autojump_clock):
    aborted = trio.Event()

    async def stuck(context):
        context.ready()
        with trio.CancelScope(shield=True):
            await aborted.wait()

    async with trio.open_nursery() as nursery:
        await nursery.start(Supervisor(abort=aborted.set).run, [Child("stuck", stuck)])
        nursery.cancel_scope.cancel()
    assert aborted.is_set()


async def test_a_refusal_at_boot_stops_those_already_started(autojump_clock):
    diary = []

    async def refuses(context):
        raise Refusal("no")

    children = [Child("a", partial(steady, "a", diary)), Child("x", refuses), Child("b", partial(steady, "b", diary))]
    with pytest.raises(Refusal), ungrouped():
        await Supervisor().run(children)
    assert diary == ["a started", "a stopped"]


async def test_a_caller_learns_at_once_that_its_callee_died_and_can_ask_again(autojump_clock, nursery):
    mailbox = Mailbox()

    async def doubler(context):
        context.ready()
        while True:
            for request in await mailbox.take(1):
                with request:
                    request.answer(2 * int(request.question))

    await nursery.start(Supervisor().run, [Child("doubler", doubler)])
    with pytest.raises(NoReply):
        await ask(mailbox, "not a number", 100)
    assert trio.current_time() == 0
    assert await ask(mailbox, "21", 100) == 42


async def test_a_mailbox_is_bounded_and_silence_is_no_reply(autojump_clock):
    mailbox = Mailbox(2)
    for number in range(5):
        mailbox.tell(number)
    with pytest.raises(NoReply):
        await ask(mailbox, "anyone?", 3)
    assert await mailbox.take(0) == [0, 1]


async def test_a_slow_or_failing_job_delays_no_other(autojump_clock, nursery):
    ticks = []

    async def tick():
        ticks.append(trio.current_time())

    async def fail():
        raise ValueError

    jobs = [Job("slow", 3, trio.sleep_forever), Job("failing", 3, fail), Job("tick", 10, tick)]
    supervisor = Supervisor()
    await nursery.start(supervisor.run, [Child("sweep", partial(run_sweep, jobs))])
    await trio.sleep(35)
    # The slow one has a head start, once.
    assert (ticks, restarts(supervisor)) == ([0.05, 10.05, 20.05, 30.05], {"sweep": 0})


async def test_the_start_waits_for_no_frequent_job(autojump_clock, nursery):
    ticks = []

    async def tick():
        ticks.append(trio.current_time())

    await nursery.start(Supervisor().run, [Child("sweep", partial(run_sweep, [Job("tick", 2, tick)]))])
    assert (trio.current_time(), ticks) == (0, [])
    await trio.sleep(4)
    assert ticks == [1, 3]
