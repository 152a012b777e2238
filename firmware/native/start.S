// What the kernel language cannot say: a RISC's first instructions, and the mark routines.
// Assembled once per RISC, with the constants of ttc.abi.native.mailbox.assembly_symbols.

    .equ CLOCK, 0xFFB121F0
    .equ THREAD_DONE, 0xFFE80004

.if HAS_RESET_VECTOR
    .section .reset, "ax"
reset_vector:
    j _start
.endif

    .section .text.start, "ax"
    .globl _start
    .type _start, @function
_start:
    la sp, __stack_top
    la t0, __bss_start
    la t1, __bss_end
    j 2f
1:  sw zero, 0(t0)
    addi t0, t0, 4
2:  bltu t0, t1, 1b
    call main
    .size _start, . - _start

// Before each kernel: aim gp at the zone buffer and, if asked to, paint the stack below the caller.
    .globl arm_instruments
    .type arm_instruments, @function
arm_instruments:
    li gp, ZONE_BUFFER
    lw t0, MEASURE_STACK(zero)
    beqz t0, 3f
    lw t0, STACK_FLOOR(zero)
    li t1, STACK_PAINT
    j 2f
1:  sw t1, 0(t0)
    addi t0, t0, 4
2:  bltu t0, sp, 1b
3:  ret
    .size arm_instruments, . - arm_instruments

// Call the kernel. It need keep no register but sp: saving them here costs it no bytes.
.macro each_saved_register access
    \access ra, 0(sp)
    \access s0, 4(sp)
    \access s1, 8(sp)
    \access s2, 12(sp)
    \access s3, 16(sp)
    \access s4, 20(sp)
    \access s5, 24(sp)
    \access s6, 28(sp)
    \access s7, 32(sp)
    \access s8, 36(sp)
    \access s9, 40(sp)
    \access s10, 44(sp)
    \access s11, 48(sp)
.endm

    .globl call_kernel
    .type call_kernel, @function
call_kernel:
    addi sp, sp, -64
    each_saved_register sw
    lw t1, KERNEL_ENTRY(zero)
    jalr t1
    each_saved_register lw
    addi sp, sp, 64
    ret
    .size call_kernel, . - call_kernel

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

.if IS_ETHERNET
// An Ethernet core has no register that invalidates its instruction cache. Running through more
// code than the cache holds evicts the last kernel.
    .section .text.evict_instructions, "ax"
    .globl evict_instructions
    .type evict_instructions, @function
evict_instructions:
    .rept 3072
    nop
    .endr
    ret
    .size evict_instructions, . - evict_instructions
.endif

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
