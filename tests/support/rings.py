"""The simplest kernel that uses a link."""

import ttc
from ttc import Tensor, bf16


@ttc.kernel
def shift(x: Tensor, out: Tensor):
    """out = the `x` of the previous chip."""
    link = ttc.Channel(bf16, depth=2)

    @ttc.sender
    def send():
        for i in range(x.tiles):
            with ttc.zone("send"), link.reserve() as block:
                ttc.read(x, i, block)

    @ttc.receiver
    def receive():
        for i in range(x.tiles):
            with ttc.zone("receive"), link.wait() as block:
                ttc.write(block, out, i)
