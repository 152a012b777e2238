// SFPI's names for the REPLAY instruction.
#pragma once
#include <cstdint>

extern volatile std::uint32_t __instrn_buffer[];

namespace lltt {
enum ExecBool : bool { NoExec, Exec };

constexpr std::uint32_t replay_insn(unsigned start, unsigned length) {
    return 0x04000000 + (start << 14) + (length << 4);
}

[[gnu::always_inline]] inline void replay(unsigned start, unsigned length) {
    *__instrn_buffer = replay_insn(start, length);
}

template <ExecBool execute = NoExec>
[[gnu::always_inline]] inline void record(unsigned start, unsigned length) {
    *__instrn_buffer = replay_insn(start, length) + (execute ? 3 : 1);
}
}
