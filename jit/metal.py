"""tt-metal's kernel API, with its names and argument order, so that C++ ports line by line."""

from ttc.firmware.lib.dataflow import InterleavedAddrGen as InterleavedAddrGen
from ttc.firmware.lib.dataflow import InterleavedAddrGenFast as InterleavedAddrGenFast
from ttc.firmware.lib.dataflow import TensorAccessor as TensorAccessor
from ttc.firmware.lib.dataflow import TensorAccessorArgs as TensorAccessorArgs
from ttc.firmware.lib.dataflow import cb_pages_available_at_front as cb_pages_available_at_front
from ttc.firmware.lib.dataflow import cb_pages_reservable_at_back as cb_pages_reservable_at_back
from ttc.firmware.lib.dataflow import cb_pop_front as cb_pop_front
from ttc.firmware.lib.dataflow import cb_push_back as cb_push_back
from ttc.firmware.lib.dataflow import cb_reserve_back as cb_reserve_back
from ttc.firmware.lib.dataflow import cb_wait_front as cb_wait_front
from ttc.firmware.lib.dataflow import get_arg_addr as get_arg_addr
from ttc.firmware.lib.dataflow import get_arg_val as get_arg_val
from ttc.firmware.lib.dataflow import get_common_arg_val as get_common_arg_val
from ttc.firmware.lib.dataflow import get_dataformat as get_dataformat
from ttc.firmware.lib.dataflow import get_noc_addr as get_noc_addr
from ttc.firmware.lib.dataflow import get_noc_multicast_addr as get_noc_multicast_addr
from ttc.firmware.lib.dataflow import get_read_ptr as get_read_ptr
from ttc.firmware.lib.dataflow import get_semaphore as get_semaphore
from ttc.firmware.lib.dataflow import get_tile_size as get_tile_size
from ttc.firmware.lib.dataflow import get_write_ptr as get_write_ptr
from ttc.firmware.lib.dataflow import noc_async_atomic_barrier as noc_async_atomic_barrier
from ttc.firmware.lib.dataflow import noc_async_full_barrier as noc_async_full_barrier
from ttc.firmware.lib.dataflow import noc_async_read as noc_async_read
from ttc.firmware.lib.dataflow import noc_async_read_barrier as noc_async_read_barrier
from ttc.firmware.lib.dataflow import noc_async_read_one_packet as noc_async_read_one_packet
from ttc.firmware.lib.dataflow import noc_async_read_page as noc_async_read_page
from ttc.firmware.lib.dataflow import noc_async_read_tile as noc_async_read_tile
from ttc.firmware.lib.dataflow import noc_async_write as noc_async_write
from ttc.firmware.lib.dataflow import noc_async_write_barrier as noc_async_write_barrier
from ttc.firmware.lib.dataflow import noc_async_write_multicast as noc_async_write_multicast
from ttc.firmware.lib.dataflow import (
    noc_async_write_multicast_loopback_src as noc_async_write_multicast_loopback_src,
)
from ttc.firmware.lib.dataflow import noc_async_write_one_packet as noc_async_write_one_packet
from ttc.firmware.lib.dataflow import noc_async_write_page as noc_async_write_page
from ttc.firmware.lib.dataflow import noc_async_write_tile as noc_async_write_tile
from ttc.firmware.lib.dataflow import noc_async_writes_flushed as noc_async_writes_flushed
from ttc.firmware.lib.dataflow import noc_inline_dw_write as noc_inline_dw_write
from ttc.firmware.lib.dataflow import noc_semaphore_inc as noc_semaphore_inc
from ttc.firmware.lib.dataflow import noc_semaphore_set as noc_semaphore_set
from ttc.firmware.lib.dataflow import noc_semaphore_set_multicast as noc_semaphore_set_multicast
from ttc.firmware.lib.dataflow import (
    noc_semaphore_set_multicast_loopback_src as noc_semaphore_set_multicast_loopback_src,
)
from ttc.firmware.lib.dataflow import noc_semaphore_set_remote as noc_semaphore_set_remote
from ttc.firmware.lib.dataflow import noc_semaphore_wait as noc_semaphore_wait
from ttc.firmware.lib.dataflow import noc_semaphore_wait_min as noc_semaphore_wait_min
from ttc.firmware.lib.dataflow import worker_core_from_logical_core as worker_core_from_logical_core
from ttc.firmware.lib.watcher import waypoint as waypoint
