"""Every `ttc.<name>` that a kernel can use. The compiler reads this file as it reads any other."""

from ttc.chips.formats import ROW_MAJOR as ROW_MAJOR
from ttc.chips.formats import TILED as TILED
from ttc.chips.formats import Format as Format
from ttc.chips.formats import bf16 as bf16
from ttc.chips.formats import bfp8 as bfp8
from ttc.chips.formats import fp32 as fp32
from ttc.lang.kernel import compute as compute
from ttc.lang.kernel import func as func
from ttc.lang.kernel import kernel as kernel
from ttc.lang.kernel import reader as reader
from ttc.lang.kernel import sweep as sweep
from ttc.lang.kernel import unroll as unroll
from ttc.lang.kernel import writer as writer
from ttc.lang.kernel import zone as zone
from ttc.lang.scalars import Const as Const
from ttc.lang.scalars import Ptr as Ptr
from ttc.lang.scalars import array as array
from ttc.lang.scalars import i32 as i32
from ttc.lang.scalars import i64 as i64
from ttc.lang.scalars import u8 as u8
from ttc.lang.scalars import u16 as u16
from ttc.lang.scalars import u32 as u32
from ttc.lang.scalars import u64 as u64
