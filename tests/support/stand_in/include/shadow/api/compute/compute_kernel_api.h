// Takes the place of tt-metal's header, which includes every function of the vector unit.
#pragma once
#include "api/compute/common.h"
