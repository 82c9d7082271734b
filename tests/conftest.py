"""What every test may assume of its process."""

import signal


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)
