"""ttc compiles kernels written in Python for Tenstorrent's Tensix cores.

Names load on first use, so that a cached build pays for neither the language nor the runtime.
"""

__version__ = "0.2.0"

TYPE_CHECKING = bool(0)  # an editor that runs jedi would believe a plain False
if TYPE_CHECKING:
    from ttc import math as math
    from ttc import metal as metal
    from ttc import ops as ops
    from ttc.diagnostics import Error as Error
    from ttc.names import *  # noqa: F403
    from ttc.observe.session import profile as profile
    from ttc.observe.session import signpost as signpost
    from ttc.observe.session import synchronize as synchronize
    from ttc.pipeline.build import build as build
    from ttc.runtime.device import Device as Device
    from ttc.runtime.device import open_device as open_device
    from ttc.runtime.memory.mesh_tensor import MeshTensor as MeshTensor
    from ttc.runtime.memory.tensor import DeviceTensor as DeviceTensor
    from ttc.runtime.mesh import Mesh as Mesh
    from ttc.runtime.mesh import open_mesh as open_mesh
else:
    # The host's names, and their modules. The names that a kernel uses are in ttc.names.
    _HOST = {
        "Device": "ttc.runtime.device",
        "DeviceTensor": "ttc.runtime.memory.tensor",
        "Error": "ttc.diagnostics",
        "Mesh": "ttc.runtime.mesh",
        "MeshTensor": "ttc.runtime.memory.mesh_tensor",
        "build": "ttc.pipeline.build",
        "open_device": "ttc.runtime.device",
        "open_mesh": "ttc.runtime.mesh",
        "profile": "ttc.observe.session",
        "signpost": "ttc.observe.session",
        "synchronize": "ttc.observe.session",
    }

    def __getattr__(name):
        from importlib import import_module, util

        if name == "__all__":
            value = [name for name in __dir__() if name not in ("math", "metal", "ops")]
        elif name in _HOST:
            value = getattr(import_module(_HOST[name]), name)
        elif not name.startswith("_") and util.find_spec(f"ttc.{name}"):
            value = import_module(f"ttc.{name}")
        elif not name.startswith("_") and name in __dir__():
            value = getattr(import_module("ttc.names"), name)
        else:
            raise AttributeError(f"module 'ttc' has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__():
        from importlib import import_module

        names = [name for name in vars(import_module("ttc.names")) if not name.startswith("_")]
        return [*_HOST, *names, "math", "metal", "ops"]
