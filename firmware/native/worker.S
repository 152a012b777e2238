// What only a worker's RISCs have of the start-up code: the reset vector and the mark routines.

    .equ CLOCK, 0xFFB121F0
    .equ THREAD_DONE, 0xFFE80004

.if HAS_RESET_VECTOR
    .section .reset, "ax"
reset_vector:
    j _start
.endif

// Blackhole fuses neighbouring Tensix words unless cfg0's DisTriscCache is set, which makes loading
// the replay buffer undefined. No memory-mapped register does the same. Only its TRISCs call this.
    .equ NO_FUSING, 1 << 18
    .section .text.stop_fusing, "ax"
    .globl stop_fusing
    .type stop_fusing, @function
stop_fusing:
    li t0, NO_FUSING
    .word 0x7C02A073    // csrs cfg0, t0: the one instruction that is not RV32IM
    ret
    .size stop_fusing, . - stop_fusing

// A mark is `jalr tp, routine(zero)`, so tp holds the address after it, which is its identity.
// Compiled code uses neither tp nor gp. gp points at the next free pair of the zone buffer; once tp
// is stored there it is the only scratch register that a routine needs.
//
// ZONE_ROOM counts the zones that may still begin, and each that does has room for its end.
// Below zero it counts the zones that were dropped.
    .section .marks, "ax"

// Wait until the Tensix thread has finished what was issued, then go on with the plain routine.
.macro drain_then next
    sw tp, 0(gp)
    lui tp, %hi(THREAD_DONE)
    sw zero, %lo(THREAD_DONE)(tp)
    lw tp, %lo(THREAD_DONE)(tp)
    andi tp, tp, 0
    j \next + 4
.endm

    .globl __mark_begin, __mark_end, __mark_begin_sync, __mark_end_sync
    .globl __mark_waypoint, __mark_fault, __mark_check

.if HAS_TENSIX_THREAD
__mark_begin_sync:
    drain_then __mark_begin
__mark_end_sync:
    drain_then __mark_end
.else
__mark_begin_sync:
.endif
__mark_begin:
    sw tp, 0(gp)
    lw tp, ZONE_ROOM(zero)
    addi tp, tp, -1
    sw tp, ZONE_ROOM(zero)
    bltz tp, drop_begin
record:
    lui tp, %hi(CLOCK)
    lw tp, %lo(CLOCK)(tp)
    sw tp, 4(gp)
    lw tp, 0(gp)
    addi gp, gp, 8
    jr tp
drop_begin:
    lw tp, ZONES_SKIPPED(zero)
    addi tp, tp, 1
drop:
    sw tp, ZONES_SKIPPED(zero)
    lw tp, 0(gp)
    jr tp

.if HAS_TENSIX_THREAD
.else
__mark_end_sync:
.endif
__mark_end:
    sw tp, 0(gp)
    lw tp, ZONES_SKIPPED(zero)
    beqz tp, record
    addi tp, tp, -1
    j drop

__mark_waypoint:
    sw tp, WAYPOINT(zero)
    jr tp

__mark_check:
__mark_fault:
    sw ra, FAULT_CALLER(zero)
    sw tp, FAULT(zero)
1:  j 1b
