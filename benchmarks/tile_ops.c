/* kernels/add.py, and with -DMATMUL kernels/matmul.py, in plain C for Wormhole: the baseline of
 * benchmarks/build.py. It includes nothing, and is built once for each core with -DCORE=0..4.
 *
 * It runs under ttc's firmware and does the same work, with the same waits, for the same tensor
 * placements. The benchmark gives it ARGUMENTS and BUFFERS, and checks that the results are equal.
 */
typedef unsigned u32;

#define BRISC 0
#define NCRISC 1
#define UNPACK 2
#define MATH 3
#define PACK 4

#define WORD(address) (*(volatile u32 *)(address))
#define FIXED(address) (*(const u32 *)(address))
#define INLINE(word) __asm__ volatile(".word %0" : : "n"((u32)(word) << 2 | (u32)(word) >> 30))
#define PUSH(word) (WORD(0xFFE40000) = (word))

/* Tensix instructions. */
#define NOP 0x02000000
#define REPLAY(length, load) (0x04000000 | (length) << 4 | (load))
#define ZEROACC_HALF(half) (0x10100000 | (half))
#define MVMUL(dst, step) (0x26000000 | (step) << 15 | (dst))
#define ELWADD(dst, step) (0x28000000 | (step) << 15 | (dst))
#define SETRWC(release, counters) (0x37000000 | (release) << 22 | (counters))
#define PACR_TILE 0x41000F01
#define UNPACR_TILE(unpacker) (0x420000C1 | (unpacker) << 23)
#define SETDMAREG(half, value) (0x45000000 | (value) << 8 | (half))
#define SETADC_PACK_ROW(row) (0x50840000 | (row))
#define ADDDMAREG(sum, other) (0x58000000 | (sum) << 12 | (other) << 6 | (sum))
#define STOREREG(reg, address) (0x67000000 | (reg) << 18 | ((address) - 0xFFB00000) / 4)
#define STALLWAIT(blocked, until) (0xA2000000 | (blocked) << 15 | (until))
#define SEMPOST_DST 0xA4000008
#define SEMGET_DST 0xA5000008
#define SEMWAIT_DST(blocked, until) (0xA6000008 | (blocked) << 15 | (until))
#define WRCFG(word) (0xB0000000 | (word))
#define SETC16(word, value) (0xB2000000 | (word) << 16 | (value))
#define RMWCIB(byte, word, mask, value) ((0xB3u + (byte)) << 24 | (mask) << 16 | (value) << 8 | (word))

/* The firmware's mailbox, and the kernel's arguments. */
#define CORE_NUMBER FIXED(0x41C)
#define GRID_CORES FIXED(0x648)
#define DRAM_TILE(bank) FIXED(0x420 + 48 * NOC + 4 * (bank))
#define ISSUED WORD(NOC ? 0x4A4 : 0x480)
#define SCRATCH WORD(0x53C)

struct tensor {
  u32 address, page_bytes, row_pages, tiles, rank, shape[4], tile_shape[4];
  u32 columns, shard_columns, shard_rows, shards_across, grid_width;
};
enum { A, B, OUT };
#define TENSOR(which) ((const struct tensor *)ARGUMENTS + (which))

/* Circular buffers of two tiles. */
#define POPPED(cb) (0xFFB4000C + 0x1000 * (cb))
#define PUSHED(cb) (0xFFB40010 + 0x1000 * (cb))

static inline u32 slot(int cb, u32 count) { return BUFFERS + 4096 * cb + (count & 1) * 2048; }

static inline void wait_front(int cb, u32 popped) {
  while (((WORD(PUSHED(cb)) - popped) & 0x7FF) == 0) {}
}

static inline void reserve_back(int cb, u32 pushed) {
  while (((pushed - WORD(POPPED(cb))) & 0x7FF) > 1) {}
}

/* A TRISC counts in a Tensix register, and publishes the count when its engine is done. */
#define SIGNAL(cb, counter, engine)                                                                \
  do {                                                                                             \
    INLINE(SETDMAREG(2, 1));                                                                       \
    INLINE(ADDDMAREG(2 + (cb), 1));                                                                \
    INLINE(STALLWAIT(34, engine));                                                                 \
    INLINE(STOREREG(2 + (cb), counter(cb)));                                                       \
  } while (0)

#if CORE <= NCRISC
#define NOC (CORE == BRISC)
#define NIU(offset) WORD(0xFFB20000 + 0x10000 * NOC + (offset))

static void move_tile(const struct tensor *tensor, u32 page, u32 local) {
  u32 row = page / tensor->columns, column = page % tensor->columns, tile, place = row;
  u32 base = tensor->address;
  if (tensor->grid_width == 0) {
    tile = DRAM_TILE(column);
    base += (column & 1) << 30; /* odd banks are the second GiB of their nodes */
  } else {
    u32 shard = column;
    if (tensor->shard_rows) {
      shard = row / tensor->shard_rows * tensor->shards_across + column / tensor->shard_columns;
      place = row % tensor->shard_rows * tensor->shard_columns + column % tensor->shard_columns;
    }
    tile = (18 + shard % tensor->grid_width + ((18 + shard / tensor->grid_width) << 6)) << 4;
  }
  u32 remote = base + place * tensor->page_bytes;
  while (NIU(0x28)) {}
  NIU(NOC ? 0x10 : 0x04) = tile;
  NIU(0x00) = NOC ? local : remote;
  NIU(0x0C) = NOC ? remote : local;
  NIU(0x20) = tensor->page_bytes;
  NIU(0x28) = 1;
  ISSUED += 1;
}

static inline void barrier(void) {
  u32 expected = ISSUED;
  while (NIU(NOC ? 0x204 : 0x208) != expected) {}
}

static inline void push_back(int cb, u32 pushed) {
  SCRATCH = 0; /* a load that is used, so that earlier stores have landed */
  __asm__ volatile("and zero, zero, %0" : : "r"(SCRATCH));
  WORD(PUSHED(cb)) = pushed;
}
#endif

#define SET_ADDRESS(line, high, busy, word)                                                        \
  do {                                                                                             \
    PUSH(SETDMAREG(0, line));                                                                      \
    PUSH(SETDMAREG(1, high));                                                                      \
    INLINE(STALLWAIT(130, busy));                                                                  \
    INLINE(WRCFG(word));                                                                           \
    INLINE(NOP);                                                                                   \
  } while (0)

#define UNPACK_TILE(cb, count, unpacker)                                                           \
  do {                                                                                             \
    SET_ADDRESS(slot(cb, count) / 16 - 1, 0, unpacker ? 5 : 3, unpacker ? 104 : 64);               \
    INLINE(UNPACR_TILE(unpacker));                                                                 \
  } while (0)

#ifdef MATMUL
#define INNER TENSOR(A)->tile_shape[3]
#define ACROSS TENSOR(B)->tile_shape[3]
#define PAGE_OF_A (i / ACROSS * inner + k)
#define PAGE_OF_B (k * ACROSS + i % ACROSS)
#define SOURCE_OF_A 1

/* What differs from the firmware's defaults: fp32 in Dst, and the steps of a product. */
static inline void set_up(void) {
#if CORE == MATH
  INLINE(STALLWAIT(130, 0x4080));
  INLINE(RMWCIB(2, 1, 254, 136));
  INLINE(RMWCIB(3, 1, 97, 96));
  INLINE(SETC16(7, 0x1820));
  INLINE(SETC16(9, 0x3810));
  INLINE(SETC16(11, 0x3830));
  INLINE(SETC16(13, 0x3830));
  INLINE(REPLAY(16, 1));
  INLINE(MVMUL(0, 0));  INLINE(MVMUL(8, 1));  INLINE(MVMUL(16, 0)); INLINE(MVMUL(56, 2));
  INLINE(MVMUL(32, 2)); INLINE(MVMUL(24, 2)); INLINE(MVMUL(0, 0));  INLINE(MVMUL(40, 1));
  INLINE(MVMUL(48, 0)); INLINE(MVMUL(56, 2)); INLINE(MVMUL(32, 0)); INLINE(MVMUL(8, 1));
  INLINE(MVMUL(16, 1)); INLINE(MVMUL(40, 1)); INLINE(MVMUL(48, 0)); INLINE(MVMUL(24, 3));
#elif CORE == PACK
#define READ_FP32(word) INLINE(RMWCIB(0, word, 240, 80)); INLINE(RMWCIB(1, word, 15, 5))
  INLINE(STALLWAIT(130, 120));
  INLINE(RMWCIB(3, 1, 30, 10));
  INLINE(RMWCIB(0, 14, 1, 1));
  INLINE(RMWCIB(1, 8, 240, 0));
  INLINE(RMWCIB(2, 8, 255, 2));
  READ_FP32(58); READ_FP32(86); READ_FP32(98); READ_FP32(126);
  INLINE(RMWCIB(0, 85, 255, 31));
  INLINE(RMWCIB(0, 97, 255, 63));
  INLINE(RMWCIB(0, 125, 255, 95));
#endif
}

static inline void compute(void) {
  INLINE(REPLAY(16, 0)); INLINE(REPLAY(16, 0)); INLINE(REPLAY(16, 0)); /* three phases */
  INLINE(SETRWC(1, 0));
  INLINE(SETRWC(2, 0));
}
#else
#define INNER 1
#define PAGE_OF_A i
#define PAGE_OF_B i
#define SOURCE_OF_A 0

static inline void set_up(void) {}

static inline void compute(void) {
  INLINE(ELWADD(0, 0)); INLINE(ELWADD(8, 0)); INLINE(ELWADD(16, 0)); INLINE(ELWADD(24, 0));
  INLINE(ELWADD(32, 0)); INLINE(ELWADD(40, 0)); INLINE(ELWADD(48, 0)); INLINE(ELWADD(56, 3));
  INLINE(SETRWC(3, 0));
}
#endif

void kernel_main(void) {
  u32 each = TENSOR(OUT)->tiles / GRID_CORES, extra = TENSOR(OUT)->tiles % GRID_CORES;
  u32 first = each * CORE_NUMBER + (CORE_NUMBER < extra ? CORE_NUMBER : extra);
  u32 end = first + each + (CORE_NUMBER < extra), inner = INNER, count = 0, half = 0;
  set_up();
  for (u32 i = first; i < end; i++, half ^= 512) {
#if CORE == NCRISC
    for (u32 k = 0; k < inner; k++) {
      reserve_back(A, count);
      reserve_back(B, count);
      move_tile(TENSOR(A), PAGE_OF_A, slot(A, count));
      move_tile(TENSOR(B), PAGE_OF_B, slot(B, count));
      count++;
      barrier();
      push_back(B, count);
      barrier();
      push_back(A, count);
    }
#elif CORE == UNPACK
    for (u32 k = 0; k < inner; k++, count++) {
      wait_front(A, count);
      wait_front(B, count);
      UNPACK_TILE(A, count, SOURCE_OF_A);
      UNPACK_TILE(B, count, !SOURCE_OF_A);
      SIGNAL(B, POPPED, 6);
      SIGNAL(A, POPPED, 6);
    }
#elif CORE == MATH
    INLINE(SEMWAIT_DST(0x142, 2));
    PUSH(ZEROACC_HALF(half >> 9));
    for (u32 k = 0; k < inner; k++) {
      PUSH(SETC16(1, half));
      INLINE(SETRWC(0, 15));
      compute();
    }
    INLINE(STALLWAIT(0x142, 0x4080));
    INLINE(SEMPOST_DST);
#elif CORE == PACK
    reserve_back(OUT, count);
    INLINE(SEMWAIT_DST(3, 1));
    PUSH(SETADC_PACK_ROW(half));
    SET_ADDRESS(slot(OUT, count++) / 16 - 1, 0x8000, 121, 57);
    INLINE(PACR_TILE);
    INLINE(STALLWAIT(3, 120));
    INLINE(SEMGET_DST);
    SIGNAL(OUT, PUSHED, 120);
#else
    wait_front(OUT, count);
    move_tile(TENSOR(OUT), i, slot(OUT, count));
    barrier();
    WORD(POPPED(OUT)) = ++count;
#endif
  }
}
