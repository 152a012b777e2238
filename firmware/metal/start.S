// The wrapper's entry, and its mark routines. The linker drops the routines that no mark calls.
// tt-metal loads this anywhere and keeps its global pointer in gp, so neither is relied on.

    .equ CLOCK, 0xFFB121F0
    .equ THREAD_DONE, 0xFFE80004
    .equ FENCE, 0x0FF0000F

// Room for what tt-metal and the generated C++ add, so that every report counts it.
    .section .text.tt_metal, "ax"
    .globl tt_metal_start_up
    .type tt_metal_start_up, @function
tt_metal_start_up:
    .rept CPP_BYTES / 4
    nop
    .endr
    .size tt_metal_start_up, . - tt_metal_start_up

// The C++ calls this, with the semaphores' address in a0, and saves every register that we use.
    .section .text.entry, "ax"
    .globl wrapper_entry
    .type wrapper_entry, @function
wrapper_entry:
.if IS_SUPERVISED
    .word 0x00000317    // auipc t1, 0
    li t0, REPORT
    sw t1, ORIGIN(t0)
    sw sp, STACK(t0)
    sw ra, RETURN(t0)
.else
    mv tp, ra           // no mark will need it
.endif
.if USES_SEMAPHORES
    lui t0, %hi(ttc_semaphores)
    sw a0, %lo(ttc_semaphores)(t0)
.endif
    call enter
    call kernel_main
    .globl kernel_left
kernel_left:
.if IS_SUPERVISED
    li t0, REPORT
    lw ra, RETURN(t0)
.else
    mv ra, tp
.endif
    tail leave
    .size wrapper_entry, . - wrapper_entry

// A mark is `jal tp, routine`, so tp holds the address after it, which is its identity. Compiled
// code does not use tp. Nothing interrupts a RISC, so a routine may keep two registers below sp.
.macro routine name
    .section .text.\name, "ax"
    .globl \name
    .type \name, @function
\name:
.endm

.macro borrow_registers
    sw t0, -4(sp)
    sw t1, -8(sp)
    li t0, REPORT
.endm

routine return_from_mark
    lw t0, -4(sp)
    lw t1, -8(sp)
    jr tp
    .size return_from_mark, . - return_from_mark

// Zones. Each that begins has room for its end. The routines are kept or dropped as one, so that
// a further zone costs only its marks.
routine zone_marks
    .globl __mark_begin, __mark_end, __mark_begin_sync, __mark_end_sync
.macro drain_thread
.if HAS_TENSIX_THREAD
    sw t0, -4(sp)
    lui t0, %hi(THREAD_DONE)
    sw zero, %lo(THREAD_DONE)(t0)
    lw t0, %lo(THREAD_DONE)(t0)
    andi t0, t0, 0
    lw t0, -4(sp)
.endif
.endm
__mark_begin_sync:
    drain_thread
__mark_begin:
    borrow_registers
    lw t1, ZONES_BEGUN(t0)
    addi t1, t1, 1
    sw t1, ZONES_BEGUN(t0)
    addi t1, t1, -ZONE_CAPACITY - 1
    bltz t1, record
    lw t1, ZONES_SKIPPED(t0)
    addi t1, t1, 1
skip:
    sw t1, ZONES_SKIPPED(t0)
    j return_from_mark
__mark_end_sync:
    drain_thread
__mark_end:
    borrow_registers
    lw t1, ZONES_SKIPPED(t0)
    addi t1, t1, -1
    bgez t1, skip
record:
    lw t1, ZONE_BYTES(t0)
    addi t1, t1, 8
    sw t1, ZONE_BYTES(t0)
    li t0, ZONE_BUFFER
    add t0, t0, t1
    sw tp, -8(t0)
    lui t1, %hi(CLOCK)
    lw t1, %lo(CLOCK)(t1)
    sw t1, -4(t0)
    j return_from_mark
    .size zone_marks, . - zone_marks

// Failures. A RISC notes its first, and tells the others of its core to stop.
.macro note_failure
    lw t1, FAULT(t0)
    bnez t1, 1f
    sw tp, FAULT(t0)
    sw ra, FAULT_CALLER(t0)
    lw t1, FAULT_DETAIL(t0)
    sw t1, FIRST_DETAIL(t0)
    lw t1, FAULT_DETAIL + 4(t0)
    sw t1, FIRST_DETAIL + 4(t0)
1:  lui t0, %hi(ttc_semaphores)
    lw t0, %lo(ttc_semaphores)(t0)
    li t1, 1
    sb t1, STOPPING(t0)
.endm

routine __mark_complaint
    borrow_registers
    note_failure
    j return_from_mark
    .size __mark_complaint, . - __mark_complaint

routine __mark_check
    .globl __mark_fault
__mark_fault:
    li t0, REPORT
    note_failure
    j __mark_stop
    .size __mark_check, . - __mark_check

routine __mark_stop
    li t0, REPORT
    lw sp, STACK(t0)
    j kernel_left
    .size __mark_stop, . - __mark_stop

routine __mark_poll
    sw t0, -4(sp)
.if HAS_DATA_CACHE
    .word FENCE
.endif
    lui t0, %hi(ttc_semaphores)
    lw t0, %lo(ttc_semaphores)(t0)
    lbu t0, STOPPING(t0)
    beqz t0, 1f
    j __mark_stop
1:  lw t0, -4(sp)
    jr tp
    .size __mark_poll, . - __mark_poll

    .section .bss.semaphores
    .globl ttc_semaphores
    .type ttc_semaphores, @object
    .balign 4
ttc_semaphores:
    .zero 4
    .size ttc_semaphores, 4
