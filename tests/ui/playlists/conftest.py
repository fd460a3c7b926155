from tests.support.wait_helpers import wait_until

__all__ = ["wait_until"]
