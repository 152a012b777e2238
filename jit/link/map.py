"""A link map: where each part of a linked binary lies."""

from ttc.link.reader import read_executable


def link_map(elf: bytes) -> str:
    """Each segment with its functions, variables and marks, and then the global symbols."""
    executable = read_executable(elf)
    parts = [(x.address, x.size, x.name) for x in (*executable.functions, *executable.variables)]
    parts += [(x.address, 4, f"  mark {x.routine} {x.label}") for x in executable.notes.marks]
    lines = [f"{'address':>10} {'bytes':>7}"]
    for segment in executable.segments:
        start, size = segment.address, segment.memory_size
        what = f"{'text' if segment.executable else 'data'}, loaded at {segment.load_address:#x}"
        lines += ["", f"{start:#010x} {size:7}  {what}"]
        inside = sorted((x for x in parts if start <= x[0] < start + size), key=lambda x: x[0])
        lines += [f"{address:#010x} {length:7}    {name}" for address, length, name in inside]
    lines += ["", *(f"{value:#010x} {'':7}  {name}" for name, value in executable.symbols.items())]
    return "".join(f"{line.rstrip()}\n" for line in lines)
