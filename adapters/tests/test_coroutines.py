"""A coroutine that is run for blocking code behaves as a plain function would."""

import asyncio
import threading

import pytest

from cadmas._coroutines import as_coroutine, as_stream, block_on, iterate, off_loop


def test_without_an_event_loop_a_call_is_made_in_place():
    assert block_on(off_loop(threading.get_ident)) == threading.get_ident()


async def test_under_an_event_loop_only_the_blocked_code_calls_in_place():
    def start_a_task():
        return asyncio.ensure_future(off_loop(threading.get_ident))

    here = threading.get_ident()

    assert block_on(off_loop(threading.get_ident)) == here
    assert await block_on(as_coroutine(start_a_task)()) != here
    assert await off_loop(threading.get_ident) != here


@pytest.mark.parametrize("error", [StopIteration(), KeyboardInterrupt(), RuntimeError("own")])
def test_the_programs_error_comes_out_as_it_was_raised(error):
    def fail():
        raise error

    with pytest.raises(type(error)) as raised:
        block_on(as_coroutine(fail)())

    assert raised.value is error


def test_a_stream_is_read_only_on_demand_and_closed_with_its_reader():
    events = []

    def chunks():
        try:
            for number in range(3):
                events.append(number)
                yield number
        finally:
            events.append("closed")

    source = chunks()
    stream = iterate(as_stream(source))
    assert (next(stream), events) == (0, [0])
    stream.close()

    assert events == [0, "closed"]
