"""The steps that differ under --runtime metal: a wrapper takes the place of ttc's firmware."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from ttc.abi.metal import arena
from ttc.abi.metal.wrapping import Wrapping, wrapping_of
from ttc.cache.keys import key_of, toolchain
from ttc.cache.tiers import Cache
from ttc.ir.interface import Interface
from ttc.link.unit import Unit
from ttc.link.wrapped import Wrapper
from ttc.options.compiling import CompileOptions
from ttc.options.model import Options
from ttc.pipeline.products import PROGRAMS
from ttc.support.installation import package_folder


def wrapper_for(
    options: Options, interface: Interface, units: Mapping[str, Unit], cache: Cache
) -> Wrapper:
    """Kernels with the same needs share its code."""
    routines = {unit.placeholders[n].routine for unit in units.values() for n in unit.expected}
    reads_semaphores = any(arena.SEMAPHORES.encode() in unit.elf for unit in units.values())
    wrapping = wrapping_of(interface, routines, reads_semaphores, options.profile.timed)
    plain = CompileOptions(arch=options.arch, runtime=options.runtime, l1_base=options.l1_base)
    key = key_of({**toolchain(), "wrapper": repr((plain, wrapping))})
    compiled = cache.through(PROGRAMS, key, lambda: _compile(plain, wrapping, cache))
    start = Path(package_folder("firmware/metal"), "start.S").read_text(encoding="utf-8")
    return Wrapper(wrapping, start, compiled)


def _compile(options: CompileOptions, wrapping: Wrapping, cache: Cache) -> Mapping[str, Unit]:
    from ttc.frontend.lower import lower_firmware
    from ttc.pipeline.objects import ObjectMaker

    with closing(ObjectMaker(cache)) as objects:
        for risc in options.abi.tensix.riscs:
            module = "ttc.firmware.metal.wrapper"
            objects.add(risc, lower_firmware(options, risc, module, ("enter", "leave"), wrapping))
        return objects.units()
