// As much of SFPI's header as tt-llk needs where it does not use the vector unit.
#pragma once
#include <cstdint>

#define sfpi_inline [[gnu::always_inline]] inline

namespace sfpi {
enum : unsigned {
    SFPLOADI_MOD0_FLOATB = 0,
    SFPLOADI_MOD0_FLOATA = 1,
    SFPLOADI_MOD0_USHORT = 2,
    SFPLOADI_MOD0_SHORT = 4,
    SFPLOADI_MOD0_UPPER = 8,
    SFPLOADI_MOD0_LOWER = 10,
};
}
