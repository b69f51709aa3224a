# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.distributed.collectives import all_gather as all_gather
from arrayx_signatures.table.distributed.layers import all_gather_matmul as all_gather_matmul
from arrayx_signatures.table.distributed.collectives import all_reduce as all_reduce
from arrayx_signatures.table.distributed.collectives import all_to_all as all_to_all
from arrayx_signatures.table.distributed.collectives import broadcast as broadcast
from arrayx_signatures.table.distributed._transfers import copy_from_root as copy_from_root
from arrayx_signatures.table.distributed.collectives import gather as gather
from arrayx_signatures.table.distributed._transfers import join_on_all as join_on_all
from arrayx_signatures.table.distributed._transfers import join_on_root as join_on_root
from arrayx_signatures.table.distributed.layers import matmul_all_reduce_add_rms_norm as matmul_all_reduce_add_rms_norm
from arrayx_signatures.table.distributed.layers import matmul_reduce_scatter as matmul_reduce_scatter
from arrayx_signatures.table.distributed.experts import moe_combine as moe_combine
from arrayx_signatures.table.distributed.experts import moe_dispatch as moe_dispatch
from arrayx_signatures.table.distributed._transfers import receive_vector as receive_vector
from arrayx_signatures.table.distributed.messages import recv as recv
from arrayx_signatures.table.distributed.collectives import reduce as reduce
from arrayx_signatures.table.distributed.collectives import reduce_scatter as reduce_scatter
from arrayx_signatures.table.distributed.collectives import scatter as scatter
from arrayx_signatures.table.distributed.messages import send as send
from arrayx_signatures.table.distributed._transfers import send_vector as send_vector
from arrayx_signatures.table.distributed._transfers import split_from_root as split_from_root
from arrayx_signatures.table.distributed._transfers import sum_and_split as sum_and_split
from arrayx_signatures.table.distributed._transfers import sum_on_all as sum_on_all
from arrayx_signatures.table.distributed._transfers import sum_on_root as sum_on_root
from arrayx_signatures.table.distributed._transfers import swap_parts as swap_parts
