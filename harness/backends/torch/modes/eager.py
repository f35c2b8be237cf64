"""`torch:*:eager`: the function as it is."""

from harness.backends.mode import Effort, Mode


class Eager(Mode):
    checks_indices = sums_widely = True
    effort = Effort(share=1.4, head_start=6.0, spellings=3, reduce_seconds=40.0, leaves_out=("drop",))
