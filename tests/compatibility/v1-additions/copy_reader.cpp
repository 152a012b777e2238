// The reader of "copy" for wormhole, by ttc 0.2.0.
// Create it with a ReaderDataMovementConfig, on a rectangle of cores from (0, 0). It needs:
// - circular buffer 0, of 15072 bytes in pages of 32, at 0x19d60 (--l1-base)
// - semaphores from id 0 on, with the values []
// - these common run-time arguments, which docs/ttnn.md describes:
//     0: grid_x
//     1: grid_y
//     2: device_x
//     3: device_y
//     4: program
//     5: status_address
//     6: log_address
//     7: log_page_bytes
//     8 to 25: "x", "Tensor"
//     26 to 43: "out", "Tensor"

#line 1 "copy_reader.cpp"
[[gnu::naked, gnu::noinline]] static void ttc_copy_ncrisc() {
    asm(".type ttc.wrapper.wrapper_entry.2, @function\n"
        "ttc.wrapper.wrapper_entry.2:\n"
        ".loc_mark_labels 1");
#line 30 "ttc/firmware/metal/start.S"
    asm("1:\n"
        ".4byte 0x00008213");
#line 36 "ttc/firmware/metal/start.S"
    asm("1:\n"
        ".4byte 0x1e4000ef");
#line 37 "ttc/firmware/metal/start.S"
    asm("1:\n"
        ".4byte 0x00c000ef");
#line 44 "ttc/firmware/metal/start.S"
    asm("1:\n"
        ".4byte 0x00020093");
#line 46 "ttc/firmware/metal/start.S"
    asm("1:\n"
        ".4byte 0x19c0006f");
    asm(".loc_mark_labels 0\n"
        ".size ttc.wrapper.wrapper_entry.2, 20");
    asm(".type ttc.kernel_main.10, @function\n"
        "ttc.kernel_main.10:\n"
        ".loc_mark_labels 1");
#line 33 "pass_on.py"
    asm("1:\n"
        ".reloc ., R_RISCV_HI20, crta_l1_base+0\n"
        ".4byte 0x00000537\n"
        ".reloc ., R_RISCV_LO12_I, crta_l1_base+0\n"
        ".4byte 0x00052503, 0x02c52583, 0x18058463");
#line 1 "ttc/firmware/no line"
    asm("1:\n"
        ".4byte 0x00000613, 0x00000693, 0xffb40737, 0xffb207b7, 0x0001a837, 0x0001deb7, 0x15555f37, 0xff400893\n"
        ".reloc ., R_RISCV_HI20, dram_bank_to_noc_xy+0\n"
        ".4byte 0x000002b7\n"
        ".reloc ., R_RISCV_LO12_I, dram_bank_to_noc_xy+0\n"
        ".4byte 0x00028293\n"
        ".reloc ., R_RISCV_HI20, bank_to_dram_offset+0\n"
        ".4byte 0x00000337\n"
        ".reloc ., R_RISCV_LO12_I, bank_to_dram_offset+0\n"
        ".4byte 0x00030313, 0x00100393\n"
        ".reloc ., R_RISCV_HI20, l1_bank_to_noc_xy+0\n"
        ".4byte 0x00000e37\n"
        ".reloc ., R_RISCV_LO12_I, l1_bank_to_noc_xy+0\n"
        ".4byte 0x000e0e13, 0x00005fb7\n"
        ".4byte 0x840e8e93, 0x556f0f13, 0x920f8f93");
#line 34 "pass_on.py"
    asm("1:\n"
        ".4byte 0x00c72403, 0x40860433, 0x7fe47413, 0x00040463, 0xff1ff06f");
#line 35 "pass_on.py"
    asm("1:\n"
        ".4byte 0x06452983, 0x02052903, 0x02452403, 0xe4c82a03");
#line 34 "pass_on.py"
    asm("1:\n"
        ".4byte 0x01f61493, 0x0144d493, 0x01d484b3");
#line 35 "pass_on.py"
    asm("1:\n"
        ".4byte 0x4287aa83, 0xfe0a9ee3, 0x001a0a13, 0xe5482623, 0x06098c63, 0x05452a03, 0x05c52a83, 0x0346db33\n"
        ".4byte 0x034b0a33, 0x41468a33, 0x020a8a63, 0x035b5bb3, 0x05852c03, 0x06052c83, 0x038a5d33, 0x039b8cb3\n"
        ".4byte 0x035b8bb3, 0x417b0b33, 0x038b0b33, 0x038d0bb3, 0x417a0a33, 0x014b0b33, 0x01ac8a33, 0x028b0b33\n"
        ".4byte 0x01690933, 0x040a8c63, 0x033a5ab3, 0x033a89b3, 0x00aa9a93, 0x413a09b3, 0x00499993, 0x01fa8ab3\n"
        ".4byte 0x013a89b3, 0x0440006f, 0x03e6ba33, 0x031a09b3, 0x00d989b3, 0x00199a93, 0x00299993, 0x005a8ab3\n"
        ".4byte 0x006989b3, 0x0009ab03, 0x000ad983, 0x03440a33, 0x01490933, 0x01690933, 0x0100006f, 0x001a1a13\n"
        ".4byte 0x01ca0a33, 0x000a5983, 0x4287a023, 0x4127a023, 0x4097a623, 0x4137a223, 0x4277a423");
#line 34 "pass_on.py"
    asm("1:\n"
        ".4byte 0xe4c82403, 0x2087a483, 0x408484b3, 0xfe04cce3, 0xe4082423, 0xe4882403, 0x00160613");
#line 33 "pass_on.py"
    asm("1:\n"
        ".4byte 0x00168693");
#line 34 "pass_on.py"
    asm("1:\n"
        ".4byte 0x00807033, 0x00c72823");
#line 33 "pass_on.py"
    asm("1:\n"
        ".4byte 0xecb696e3");
#line 32 "pass_on.py"
    asm("1:\n"
        ".4byte 0x00008067");
    asm(".loc_mark_labels 0\n"
        ".size ttc.kernel_main.10, 408");
    asm(".type ttc.wrapper.leave.11, @function\n"
        "ttc.wrapper.leave.11:\n"
        ".loc_mark_labels 1");
#line 30 "ttc/firmware/metal/wrapper.py"
    asm("1:\n"
        ".4byte 0x0001a5b7");
#line 33 "ttc/firmware/metal/wrapper.py"
    asm("1:\n"
        ".4byte 0xe4c5a603, 0xffb20537, 0x20852683, 0x40c686b3, 0xfe06cce3, 0xe505a603, 0x20452683, 0x40c686b3\n"
        ".4byte 0xfe06cce3, 0xe545a583, 0x20052603, 0x40b60633, 0xfe064ce3");
#line 30 "ttc/firmware/metal/wrapper.py"
    asm("1:\n"
        ".4byte 0x00008067");
    asm(".loc_mark_labels 0\n"
        ".size ttc.wrapper.leave.11, 60");
    asm(".type ttc.wrapper.enter.12, @function\n"
        "ttc.wrapper.enter.12:\n"
        ".loc_mark_labels 1");
#line 21 "ttc/firmware/metal/wrapper.py"
    asm("1:\n"
        ".reloc ., R_RISCV_HI20, my_x+0\n"
        ".4byte 0x00000537\n"
        ".reloc ., R_RISCV_HI20, my_y+0\n"
        ".4byte 0x000005b7\n"
        ".reloc ., R_RISCV_LO12_I, my_y+0\n"
        ".4byte 0x0005c583\n"
        ".reloc ., R_RISCV_LO12_I, my_x+0\n"
        ".4byte 0x00054603, 0xffb20537, 0x00a59593, 0x00461613, 0x00c5e5b3\n"
        ".4byte 0xffb21637, 0x00052c23, 0x00b52223, 0x00b52823, 0x40050513, 0xfec518e3");
#line 1 "ttc/firmware/no line"
    asm("1:\n"
        ".4byte 0xffb20537, 0x000025b7, 0x00008637, 0x09058593");
#line 21 "ttc/firmware/metal/wrapper.py"
    asm("1:\n"
        ".4byte 0x40b52e23, 0x00258693, 0x00d52e23, 0xffb216b7, 0x1b260613, 0x80c6ae23, 0x00001637, 0x00158593\n"
        ".4byte 0xc0b6ae23, 0x00400593, 0x07c60613, 0xc2c6a023, 0xc0b6a623, 0x20852583, 0x0001a637, 0xe4b62623\n"
        ".4byte 0x20452583, 0xe4b62823, 0x20052503, 0xe4a62a23");
#line 15 "ttc/firmware/metal/wrapper.py"
    asm("1:\n"
        ".4byte 0x00008067");
    asm(".loc_mark_labels 0\n"
        ".size ttc.wrapper.enter.12, 156");
}

#line 1 "ttc/firmware/metal/generated.cpp"
void kernel_main() {
    ASSERT(get_write_ptr(0) == 0x19d60);
    register uint32_t a0 asm("a0");
    asm volatile(".set ttc_zeros, %2\njal %1"
        : "=r"(a0) : "i"(ttc_copy_ncrisc), "i"(MEM_ZEROS_BASE) : "ra", "tp", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "memory");
#if defined(WATCHER_ENABLED) || defined(LIGHTWEIGHT_KERNEL_ASSERTS) || defined(PROFILE_KERNEL)
    []() __attribute__((noinline)) { noc_local_state_init(noc_index); }();
#endif
}
