"""The structured IR -> LLVM IR, written as text: building it with llvmlite.ir is far slower."""

from ttc.codegen.function import write_function
from ttc.codegen.tables import METADATA, Tables
from ttc.codegen.unit import Emitted
from ttc.ir import nodes as ir
from ttc.passes.inlining import InlinePlan

# While LLVM optimises, a placeholder is a call that it may neither merge nor reorder. As a store it
# would be merged with another branch's, into one store with a computed address.
_PRELUDE = """\
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-elf"
declare void @ttc.word(i32) nomerge nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @ttc.use(i32, i32) nomerge nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @ttc.fault(i32) nomerge nounwind noreturn cold memory(inaccessiblemem: readwrite)
declare void @llvm.sideeffect()
attributes #0 = { minsize optsize noinline nounwind norecurse null_pointer_is_valid \
"no-builtins" "no-jump-tables"="true" }"""


def emit(plan: InlinePlan) -> Emitted:
    """Write the functions that remain, with the others copied in and common values shared."""
    tables = Tables(plan)
    bodies = [write_function(tables, function) for function in plan.functions]
    variables = [_variable(tables, each) for each in plan.users if not tables.is_local(each)]
    external = [f"@{name} = external dso_local global i8" for name in tables.external]
    text = "\n".join((_PRELUDE, *variables, *external, *bodies, METADATA, *tables.metadata, ""))
    return Emitted(text, tables.origins(), tuple(tables.placeholders))


def _variable(tables: Tables, storage: ir.Storage) -> str:
    element = f"i{storage.element.bits}"
    items = ", ".join(f"{element} {number}" for number in storage.initial)
    contents = f"[{items}]" if any(storage.initial) else "zeroinitializer"
    kind = "constant" if storage.kind == "table" else "global"
    declaration = f"{tables.symbol(storage)} = internal {kind} [{storage.length} x {element}]"
    return f"{declaration} {contents}, align {min(storage.element.bits // 8, 4)}"
