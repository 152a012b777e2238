"""The C++ that tt-metal compiles for a variant: one source for each thread, round ttc's words."""

from ttc import __version__
from ttc.abi.metal import arena
from ttc.abi.model import THREAD_OF_RISC
from ttc.link.linked import Wrapped
from ttc.link.write.inline_assembly import c_string, identifier
from ttc.pipeline.result import Variant

_TEMPORARIES = ("ra", "tp", *(f"t{n}" for n in range(7)), *(f"a{n}" for n in range(1, 8)))
_CONFIGS = {
    "reader": "a ReaderDataMovementConfig",
    "writer": "a WriterDataMovementConfig",
    "compute": "a ComputeConfig",
}

_SEMAPHORES = """\
    auto* mailboxes = reinterpret_cast<mailboxes_t*>(MEM_MAILBOX_BASE);
    auto& config = mailboxes->launch[mailboxes->launch_msg_rd_ptr].kernel_config;
    register uint32_t a0 asm("a0") = config.kernel_config_base[0] + config.sem_offset[0];"""
_NO_SEMAPHORES = """\
    register uint32_t a0 asm("a0");"""

# BRISC's firmware goes on with the kernel's counts of NoC requests. Only checks look at NCRISC's.
_COUNTERS = "    []() __attribute__((noinline)) { noc_local_state_init(noc_index); }();\n"
_COUNTERS_FOR_CHECKS = f"""\
#if defined(WATCHER_ENABLED) || defined(LIGHTWEIGHT_KERNEL_ASSERTS) || defined(PROFILE_KERNEL)
{_COUNTERS}#endif
"""

_FUNCTIONS = """\
[[gnu::naked, gnu::noinline]] static void {function}() {{
{assembly}
}}

#line 1 "{generated}"
void kernel_main() {{
{before}
    asm volatile(".set ttc_zeros, %2\\njal %1"
        : "{a0}r"(a0) : "i"({function}), "i"(MEM_ZEROS_BASE) : {clobbers}, "memory");
{after}}}
"""
GENERATED = "ttc/firmware/metal/generated.cpp"


def cpp_sources(variant: Variant) -> dict[str, str]:
    """By thread. A kernel with no writer may still have a source for one, which reports."""
    launched = [
        risc for risc, image in variant.cores.items() if image.wrapped and image.wrapped.is_launched
    ]
    sources = {}
    for thread in dict.fromkeys(THREAD_OF_RISC[risc] for risc in launched):
        riscs = [risc for risc in launched if THREAD_OF_RISC[risc] == thread]
        parts = [_functions(variant, risc) for risc in riscs]
        if len(parts) > 1:
            parts = [
                f"#if COMPILE_FOR_TRISC == {n}\n{part}#endif\n" for n, part in enumerate(parts)
            ]
        name = f'#line 1 "{identifier(variant.kernel)}_{thread}.cpp"'
        sources[thread] = "\n".join([_instructions(variant, thread), name, *parts])
    return sources


def wrapped_of(variant: Variant, risc: str = "brisc") -> Wrapped:
    """Of a variant that was built for tt-metal."""
    wrapped = variant.cores[risc].wrapped
    assert wrapped is not None
    return wrapped


def arena_bytes(variant: Variant) -> int:
    """The size of the one circular buffer that holds the header and the kernel's own."""
    abi = variant.options.abi
    ends = [abi.unreserved.start, *(x.address + x.size for x in variant.interface.buffers)]
    size = max(ends) - abi.config.end
    return size + -size % arena.PAGE_BYTES


def semaphore_values(variant: Variant) -> list[int]:
    """The initial value of each semaphore that the program must have, by its id."""
    declared = [x.facts["initial"] for x in variant.interface.buffers if x.kind == "semaphore"]
    is_needed = wrapped_of(variant).has_semaphores
    return [0] * arena.OWN_SEMAPHORES + [int(str(x)) for x in declared] if is_needed else []


def _functions(variant: Variant, risc: str) -> str:
    wrapped = wrapped_of(variant, risc)
    before, after = _SEMAPHORES if wrapped.has_semaphores else _NO_SEMAPHORES, ""
    if THREAD_OF_RISC[risc] != "compute":
        before = f"    ASSERT(get_write_ptr(0) == {variant.options.abi.config.end:#x});\n{before}"
        after = _COUNTERS if risc == "brisc" else _COUNTERS_FOR_CHECKS
    return _FUNCTIONS.format(
        function=f"ttc_{identifier(variant.kernel)}_{risc}",
        assembly=wrapped.assembly,
        generated=GENERATED,
        before=before,
        a0="+" if wrapped.has_semaphores else "=",
        clobbers=", ".join(f'"{name}"' for name in (*_TEMPORARIES, *wrapped.clobbers)),
        after=after,
    )


def _instructions(variant: Variant, thread: str) -> str:
    """What a host program must do. The user's words stand only in string literals."""
    interface, base = variant.interface, variant.options.abi.config.end
    words = [f"{n}: {name}" for n, name in enumerate(arena.Launch._fields)]
    for each in interface.parameters:
        first, kind = (arena.LAUNCH_BYTES + each.offset) // 4, c_string(each.type)
        words.append(f"{first} to {first + each.size // 4 - 1}: {c_string(each.name)}, {kind}")
    lines = [
        f"The {thread} of {c_string(variant.label)} for {variant.arch}, by ttc {__version__}.",
        f"Create it with {_CONFIGS[thread]}, on a rectangle of cores from (0, 0). It needs:",
        f"- circular buffer 0, of {arena_bytes(variant)} bytes in pages of {arena.PAGE_BYTES}, "
        f"at {base:#x} (--l1-base)",
        f"- semaphores from id 0 on, with the values {semaphore_values(variant)}",
        "- these common run-time arguments, which docs/ttnn.md describes:",
        *(f"    {word}" for word in words),
    ]
    if interface.preconditions.checks:
        lines.append("It leaves to the host every `ensure` that its arguments decide.")
    return "".join(f"// {line}\n" for line in lines)
