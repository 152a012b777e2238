# Among RISC-V code, a Tensix word stands rotated left by two bits.
.macro .ttinsn word
    .4byte ((\word) >> 30 & 3) | ((\word) << 2 & 0xFFFFFFFC)
.endm
