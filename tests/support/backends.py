"""Which back ends the tests can use here."""

import os

import pytest

ARCHES = ("wormhole", "blackhole")
HAS_TTSIM = bool(os.environ.get("TT_METAL_SIMULATOR"))
BACKENDS = ("sim", "ttsim") if HAS_TTSIM else ("sim",)

NO_TTSIM = "set TT_METAL_SIMULATOR to run this on ttsim"
needs_ttsim = pytest.mark.skipif(not HAS_TTSIM, reason=NO_TTSIM)


def backend_named(name):
    """What `ttc.open_device` takes for a back end. Skips the test if it is not installed."""
    if name == "ttsim" and not HAS_TTSIM:
        pytest.skip(NO_TTSIM)
    if name != "wolfpine":
        return name
    pytest.importorskip("framework.device.wormhole", reason="wolfpine is not installed")
    from support.wolfpine import Wolfpine

    return Wolfpine
