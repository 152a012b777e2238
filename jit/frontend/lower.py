"""A kernel and its constants -> the IR of each RISC."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ttc.abi.model import THREAD_OF_RISC
from ttc.chips.chip import KERNEL_RISCS
from ttc.chips.ethernet import ETHERNET, SharedRisc
from ttc.diagnostics import Diagnostic, Error
from ttc.frontend import kernels
from ttc.frontend.arguments import argument_address, load_arguments
from ttc.frontend.consts import const_value
from ttc.frontend.evaluator import (
    advice,
    calls,
    contents,
    functions,
    imports,
)
from ttc.frontend.evaluator.builtin.declarations import check_channel_ends
from ttc.frontend.evaluator.builtin.decorators import KernelDefinition
from ttc.frontend.evaluator.context import Context, PathTerminated
from ttc.frontend.evaluator.entry import evaluating
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.evaluator.state import Code, Shared
from ttc.frontend.shrinking import Candidate, Findings, Shrinking, shrinkable
from ttc.frontend.sources import Sources, own_module
from ttc.frontend.values import Function, as_data
from ttc.ir import nodes as ir
from ttc.ir.interface import CHANNEL, Constant, Interface, Parameter, Program, SourceWarning
from ttc.ir.linkage import KERNEL_ENTRY
from ttc.ir.preconditions import Preconditions
from ttc.lang.intrinsics import Target
from ttc.options.compiling import REPEATED_CODE, CompileOptions
from ttc.passes.stop_points import add_stop_points
from ttc.passes.yield_points import add_yield_points
from ttc.support.recent import Recent
from ttc.support.recursion import deep_recursion

if TYPE_CHECKING:
    from ttc.passes.preconditions import PreconditionFinder


_plain_builds: Recent[object, Findings] = Recent(8)  # a search for fixes asks for one many times


def lower_kernel(
    sources: Sources,
    name: str,
    consts: Mapping[str, Constant],
    options: CompileOptions,
    on_module: Callable[[str, ir.Module], None] = lambda risc, module: None,
) -> Program:
    """`on_module` gets each RISC's code as soon as it is complete."""
    abi, shared = options.abi, Shared(sources, options)
    code: dict[str, ir.Module] = {}
    shrinking: dict[str, Shrinking] = {}
    interface, finder = None, None
    # In the order of the data, so that the first error is the first that a reader would meet.
    leader, *followers = abi.tensix.riscs
    for risc in (*followers, leader, *abi.ethernet.riscs):
        on_ethernet = risc in abi.ethernet.riscs
        if on_ethernet and interface and THREAD_OF_RISC[risc] not in interface.threads:
            continue
        target = Target(abi, risc, options.watcher, options.dprint)
        lower = partial(_lower_risc, shared, target, name, consts, interface)
        cx, code[risc], interface = lower(frozenset())
        if loops := cx.shrinking.loops_to_keep():
            with suppress(Error):  # it needs their counters as constants, and so keeps those
                cx, code[risc], interface = lower(loops)
        if abi.runtime != "native":
            with deep_recursion():
                finder = finder or _precondition_finder(cx, interface)
                finder.add(code[risc], remove=True)
            if THREAD_OF_RISC[risc] != "compute":
                add_stop_points(code[risc])
        if on_ethernet and isinstance(ETHERNET[abi.chip.family].risc, SharedRisc):
            add_yield_points(code[risc])
        shrinking[risc] = cx.shrinking
        on_module(risc, code[risc])
    assert interface is not None
    check_channel_ends(cx)
    channels = tuple(each for each in shared.buffers if each.kind == CHANNEL)
    found = Findings.of(shrinking.values())
    parameters = tuple(
        parameter._replace(
            written=parameter.offset in shared.written_arguments,
            needs_padding=shared.needs_padding(parameter.offset),
        )
        for parameter in interface.parameters
    )
    interface = interface._replace(
        parameters=parameters,
        buffers=tuple(each for each in shared.buffers if each.kind != CHANNEL),
        channels=channels if any(each.claims for each in channels) else (),
        prints=tuple(shared.prints),
        arrays=tuple(shared.arrays),
        warnings=(*shared.warnings.values(), *_changed_results(shared, interface, found)),
        preconditions=finder.result() if finder else Preconditions(),
    )
    return Program(
        interface,
        {risc: code[risc] for risc in KERNEL_RISCS if risc in code},
        shrinkable(shrinking, found),
        tuple(shared.definitions.values()),
    )


def _changed_results(shared: Shared, interface: Interface, found: Findings) -> list[SourceWarning]:
    """Compare a build under --roll or --outline with one under neither."""
    sources, options = shared.sources, shared.options._replace(roll=(), outline=())
    assert sources is not None
    request = (interface.name, repr(interface.consts), options)
    if options == shared.options:
        _plain_builds.keep((sources.files(), request), found)
    if not found.applied:
        return []
    if (sources.files(), request) not in _plain_builds:
        with suppress(Error):  # then there is no other result to differ from
            lower_kernel(sources, interface.name, interface.consts, options)
    plain = _plain_builds.recall((sources.files(), request))
    return list(found.changes_from(plain)) if plain else []


def lower_firmware(
    options: CompileOptions, risc: str, module: str, entries: Sequence[str], *constants: object
) -> ir.Module:
    """Functions of one of ttc's own modules, exported by their names. Each takes `constants`."""
    file = own_module(module)
    assert file is not None
    with evaluating(Shared(None, options), Target(options.abi, risc), file) as cx:
        for name in entries:
            function = imports.member(cx, file, name)
            arguments = calls.bind(cx, function, list(constants), {})
            body = partial(functions.expand, cx, function, arguments, root=True)
            lowered = _module(cx, function, name, body)
            cx.functions.append(lowered.functions[-1])
        return lowered


def _precondition_finder(cx: Context, interface: Interface) -> "PreconditionFinder":
    """Only the device library knows where the arguments are, so it is asked for the first."""
    from ttc.passes.preconditions import PreconditionFinder

    locate = ir.Function("argument_address", cx.site, "inlinable")
    cx.code = Code(locate.body)
    cx.emit(ir.Return(cx.site, (argument_address(cx, 0),)))
    return PreconditionFinder(locate, interface.argument_bytes)


def _lower_risc(
    shared: Shared,
    target: Target,
    name: str,
    consts: Mapping[str, Constant],
    interface: Interface | None,
    kept_loops: frozenset[Candidate],
) -> tuple[Context, ir.Module, Interface]:
    """`interface` is what the RISCs before this one have found."""
    assert shared.sources is not None
    with evaluating(shared, target, shared.sources.main) as cx:
        cx.kept_loops = kept_loops
        definition = kernels.find_definition(cx, name)
        if interface is None:
            advice.check_threads_are_marked(cx, definition.function)
        elif THREAD_OF_RISC[target.risc] not in interface.threads:
            return cx, _module(cx, definition.function, KERNEL_ENTRY, lambda: None), interface
        module, interface = _lower_thread(cx, definition, consts)
    repeats = Candidate("outline", REPEATED_CODE, interface.file, interface.line)
    cx.shrinking.copies[repeats] = 2  # or more: only LLVM can tell
    return cx, module._replace(shares_repeats=REPEATED_CODE in shared.options.outline), interface


def _lower_thread(
    cx: Context, definition: KernelDefinition, consts: Mapping[str, Constant]
) -> tuple[ir.Module, Interface]:
    """Evaluate the kernel's body, which declares buffers and threads; then this RISC's thread."""
    function, role = definition.function, THREAD_OF_RISC[cx.target.risc]
    info = kernels.describe_kernel(cx, definition._replace(sweeps=()))
    parameters: list[Parameter] = []

    def body() -> None:
        values = {name: const_value(consts[name], kind) for name, kind in info.const_types.items()}
        cx.shared.consts = values
        with cx.in_mode(in_kernel_body=True):
            arguments = load_arguments(cx, function, values, parameters)
            cx.shared.parameters = tuple((each.type, each.size) for each in parameters)
            start = len(cx.code.block)
            if functions.expand(cx, function, arguments | values, root=True) is not None:
                cx.fail("E0111", "a kernel returns nothing", "write its results to a tensor")
        if role in cx.threads:
            _run_thread(cx, role)
        else:
            del cx.code.block[start:]

    module = _module(cx, function, KERNEL_ENTRY, body)
    options = {
        name: as_data(value) for _, given in cx.threads.values() for name, value in given.items()
    }
    return module, Interface(
        name=function.name,
        file=function.file.name,
        line=function.node.lineno,
        consts=dict(consts),
        grid=definition.grid,
        parameters=tuple(parameters),
        argument_bytes=sum(parameter.size for parameter in parameters),
        buffers=(),
        threads={role: thread.name for role, (thread, _) in cx.threads.items()},
        thread_options=cx.shared.thread_defaults | options,
        prints=(),
    )


def _run_thread(cx: Context, role: str) -> None:
    thread = cx.threads[role][0]
    cx.thread = role
    _check_arguments_fit(cx, thread)
    cx.frame = Frame(thread.name, thread.file, thread.node, None)
    signature = thread.node.args
    if signature.args or signature.posonlyargs or signature.kwonlyargs:
        cx.fail("E0114", "a thread has no parameters", "it sees the kernel's own: remove these")
    if functions.expand(cx, thread, calls.bind(cx, thread, [], {}), root=True) is not None:
        cx.fail("E0114", "a thread returns nothing", "write its results to a buffer or a tensor")
    # TRISC2 is the last of the compute thread's RISCs, so other errors come first.
    if cx.target.risc == "trisc2":
        contents.check_locals_are_filled(cx)


def _check_arguments_fit(cx: Context, thread: Function) -> None:
    """A worker's arguments count against `program`. An Ethernet core has a fixed room for them."""
    ethernet, size = cx.target.abi.ethernet, sum(size for _, size in cx.shared.parameters)
    if cx.target.risc in ethernet.riscs and size > ethernet.arguments.size:
        message = (
            f"the kernel's arguments take {size:,} bytes, "
            f"and an Ethernet core has room for {ethernet.arguments.size:,}"
        )
        help = "give the kernel fewer tensors"
        raise Error(Diagnostic("E0303", message, thread.file.span(thread.node), help))


def _module(cx: Context, function: Function, symbol: str, body: Callable[[], object]) -> ir.Module:
    site = ir.DebugLoc(function.name, function.file.name, function.node.lineno, 0, None)
    entry = ir.Function(symbol, site, "exported")
    cx.code = Code(entry.body)
    try:
        body()
        returns = True
    except PathTerminated:
        returns = False
    if cx.thread:
        thread = cx.threads[cx.thread][0]
        entry.site = ir.DebugLoc(thread.name, thread.file.name, thread.node.lineno, 0, None)
    if returns:
        entry.body.append(ir.Return(entry.site, ()))
    return ir.Module((*cx.functions, entry), cx.initial_state)
