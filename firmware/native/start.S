// What the kernel language cannot say: a RISC's first instructions, and the call of a kernel.
// Assembled once per RISC, with the constants of ttc.abi.native.mailbox.assembly_symbols, and
// linked with worker.S or ethernet.S.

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

// A worker's mailbox is in reach of the register zero.
.macro load_word register, address
.if IS_ETHERNET
    lui \register, %hi(\address)
    lw \register, %lo(\address)(\register)
.else
    lw \register, \address(zero)
.endif
.endm

    .section .text.start, "ax"
    .globl _start
    .type _start, @function
_start:
.if SHARES_RISC
    // The base firmware has called this, on its own stack, and wants its registers back.
    addi sp, sp, -64
    each_saved_register sw
    lui t0, %hi(BASE_SP)
    sw sp, %lo(BASE_SP)(t0)
    sw tp, %lo(BASE_TP)(t0)
.else
    la sp, __stack_top
.endif
    la t0, __bss_start
    la t1, __bss_end
    j 2f
1:  sw zero, 0(t0)
    addi t0, t0, 4
2:  bltu t0, t1, 1b
    call main
    .size _start, . - _start

// Before each kernel: aim gp at the zone buffer and, if asked to, paint the stack below the caller.
// An Ethernet core's marks do without gp.
    .globl arm_instruments
    .type arm_instruments, @function
arm_instruments:
.if IS_ETHERNET == 0
    li gp, ZONE_BUFFER
.endif
    load_word t0, MEASURE_STACK
    beqz t0, 3f
    load_word t0, STACK_FLOOR
    li t1, STACK_PAINT
    j 2f
1:  sw t1, 0(t0)
    addi t0, t0, 4
2:  bltu t0, sp, 1b
3:  ret
    .size arm_instruments, . - arm_instruments

// Call the kernel. It need keep no register but sp: saving them here costs it no bytes.
    .globl call_kernel
    .type call_kernel, @function
call_kernel:
    addi sp, sp, -64
    each_saved_register sw
    load_word t1, KERNEL_ENTRY
    jalr t1
    each_saved_register lw
    addi sp, sp, 64
    ret
    .size call_kernel, . - call_kernel

.if SHARES_RISC
// Return from _start, from any depth of calls.
    .globl leave_to_base
    .type leave_to_base, @function
leave_to_base:
    lui sp, %hi(BASE_SP)
    lw tp, %lo(BASE_TP)(sp)
    lw sp, %lo(BASE_SP)(sp)
    each_saved_register lw
    addi sp, sp, 64
    lui t0, %hi(RUN_WORD)
    sw zero, %lo(RUN_WORD)(t0)
    ret
    .size leave_to_base, . - leave_to_base
.endif
