import signal


def pytest_sessionstart():
    # A background or batch job inherits SIGINT as ignored, and would hand that to its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
