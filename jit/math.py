"""Functions of blocks: elementwise mathematics, reductions and broadcasts."""

from ttc.firmware.lib.vector.blocks import abs as abs
from ttc.firmware.lib.vector.blocks import apply as apply
from ttc.firmware.lib.vector.blocks import col_index as col_index
from ttc.firmware.lib.vector.blocks import exp as exp
from ttc.firmware.lib.vector.blocks import gelu as gelu
from ttc.firmware.lib.vector.blocks import log as log
from ttc.firmware.lib.vector.blocks import maximum as maximum
from ttc.firmware.lib.vector.blocks import minimum as minimum
from ttc.firmware.lib.vector.blocks import neg as neg
from ttc.firmware.lib.vector.blocks import power as power
from ttc.firmware.lib.vector.blocks import recip as recip
from ttc.firmware.lib.vector.blocks import relu as relu
from ttc.firmware.lib.vector.blocks import row_index as row_index
from ttc.firmware.lib.vector.blocks import rsqrt as rsqrt
from ttc.firmware.lib.vector.blocks import sigmoid as sigmoid
from ttc.firmware.lib.vector.blocks import silu as silu
from ttc.firmware.lib.vector.blocks import sqrt as sqrt
from ttc.firmware.lib.vector.blocks import square as square
from ttc.firmware.lib.vector.blocks import tanh as tanh
from ttc.firmware.lib.vector.blocks import where as where
from ttc.firmware.lib.vector.lanes import Bits as Bits
from ttc.firmware.lib.vector.lanes import Lanes as Lanes
from ttc.firmware.lib.vector.lanes import polynomial as polynomial
