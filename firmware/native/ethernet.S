// What only an Ethernet core has of the start-up code: its mark routines, and its dealings with the
// base firmware. It also gets the constants of ttc.abi.native.ethernet.assembly_symbols.

    .equ CLOCK, 0xFFB121F0

// No register invalidates the instruction cache. Running through more code than it holds does.
    .section .text.evict_instructions, "ax"
    .globl evict_instructions
    .type evict_instructions, @function
evict_instructions:
    .rept EVICTION_INSTRUCTIONS
    nop
    .endr
    ret
    .size evict_instructions, . - evict_instructions

    .section .text.for_kernels, "ax"

.if SHARES_RISC
// The base firmware takes gp and tp to be its own. Nothing here changes gp, but a mark changes tp.
    .globl yield_to_base
    .type yield_to_base, @function
yield_to_base:
    addi sp, sp, -16
    sw ra, 0(sp)
    lui tp, %hi(BASE_TP)
    lw tp, %lo(BASE_TP)(tp)
    lui t1, %hi(YIELD_POINTER)
    lw t1, %lo(YIELD_POINTER)(t1)
    jalr t1
    lw ra, 0(sp)
    addi sp, sp, 16
    ret
    .size yield_to_base, . - yield_to_base
.endif

// The names by which a kernel calls the firmware: see ttc.abi.services.
.macro service symbol, function
    .globl \symbol
    .type \symbol, @function
\symbol:
    tail \function
    .size \symbol, . - \symbol
.endm
    service __service_idle, idle
    service __service_proceed, proceed
    service __service_halt, halt

// A mark is `jal tp, routine`, since the first 2 KiB are the base firmware's. The routines do what
// a worker's do, with two words below sp in which to keep their scratch registers.
//
// NEXT_MARK points at the next free pair of the zone buffer, as gp does on a worker.
.macro enter
    sw t0, -4(sp)
    sw t1, -8(sp)
    lui t0, %hi(ZONE_ROOM)
.endm

    .globl __mark_begin, __mark_end, __mark_begin_sync, __mark_end_sync
    .globl __mark_waypoint, __mark_fault, __mark_check

__mark_begin_sync:
__mark_begin:
    enter
    lw t1, %lo(ZONE_ROOM)(t0)
    addi t1, t1, -1
    sw t1, %lo(ZONE_ROOM)(t0)
    bgez t1, record
    lw t1, %lo(ZONES_SKIPPED)(t0)
    addi t1, t1, 1
    j drop

__mark_end_sync:
__mark_end:
    enter
    lw t1, %lo(ZONES_SKIPPED)(t0)
    beqz t1, record
    addi t1, t1, -1
drop:
    sw t1, %lo(ZONES_SKIPPED)(t0)
    j leave

record:
    lw t1, %lo(NEXT_MARK)(t0)
    addi t1, t1, 8
    sw t1, %lo(NEXT_MARK)(t0)
    lui t0, %hi(CLOCK)
    lw t0, %lo(CLOCK)(t0)
    sw tp, -8(t1)
    sw t0, -4(t1)
leave:
    lw t0, -4(sp)
    lw t1, -8(sp)
    jr tp

__mark_waypoint:
    enter
    sw tp, %lo(WAYPOINT)(t0)
    j leave

__mark_check:
__mark_fault:
    lui t0, %hi(FAULT)
    sw ra, %lo(FAULT_CALLER)(t0)
    sw tp, %lo(FAULT)(t0)
.if SHARES_RISC
    lui sp, %hi(BASE_SP)
    lw sp, %lo(BASE_SP)(sp)
.endif
    tail halt
