import threading

import pytest

from implicitce.serving.server.inbox import Inbox


@pytest.mark.parametrize("seconds", [-1, 0, 1e-7, 1e-6, 1e-3])
def test_a_wait_ends_however_short_it_is(seconds):
    inbox = Inbox()
    for _ in range(100):
        inbox.put(1)
        inbox.put(2)
        assert [inbox.get(seconds, "none") for _ in range(3)] == [1, 2, "none"]


def test_an_item_wakes_the_reader():
    inbox = Inbox()
    threading.Timer(0.05, inbox.put, ["item"]).start()
    assert inbox.get(60, "none") == "item"
