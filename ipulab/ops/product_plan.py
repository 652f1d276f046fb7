"""How to share a matrix product between tiles.

The work is a box of batches x rows x depth x columns multiplications. A plan cuts each side of the
box, and gives every tile one block. Cutting the rows or columns makes more tiles fetch the same
operands. Cutting the depth leaves partial results, which must then be added up.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ipulab.graph.runs import Ints
from ipulab.machine.target import Target
from ipulab.machine.types import FLOAT, Type
from ipulab.ops.parts import ceil_div
from ipulab.ops.reduction import partial_type

# Tile cycles around the matrix unit's loops. Fitted to PopLibs' vertex on a Bow.
_MATRIX_UNIT_OVERHEAD = 300
_DOT_PRODUCT_OVERHEAD = 5  # one worker's cycles, as in Poplar's tutorial 6

# These only steer the choice of a plan.
_INTEGER_OVERHEAD, _INTEGER_CYCLES = 25, 4  # for a dot product, and for each of its terms
_SUMMING_CYCLES, _CYCLES_A_PARTIAL, _CYCLES_A_SUM = 700, 3, 9
_OPERAND_SHARE = 1 / 3  # of a tile's free memory. These buffers are free again after the product.
_PARTIAL_SHARE = 1 / 32  # Partials are variables, and are not.


class Box(NamedTuple):
    """The product of (batches, rows, depth) by (batches, depth, columns), or a figure for each."""

    batches: Any
    rows: Any
    depth: Any
    columns: Any


class Plan(NamedTuple):
    """Each side is cut into `cuts` pieces. A tile goes through its depth in `passes` steps."""

    cuts: Box
    passes: int


def plan_product(target: Target, type: Type, box: Box, num_tiles: int, free: int) -> Plan:
    """The quickest plan for tiles with `free` bytes. If none fits, the one that comes nearest."""
    cuts = Box(*_all_cuts(box, num_tiles))
    block = Box(*map(ceil_div, box, cuts))
    outputs = block.batches * block.rows * block.columns
    output_bytes = outputs * partial_type(type).size
    operand_bytes = block.batches * (block.rows + block.columns) * block.depth * type.size
    passes = np.ceil(operand_bytes / (free * _OPERAND_SHARE)).astype(np.int64)
    passes = np.minimum(passes, block.depth)

    summing = _SUMMING_CYCLES + outputs * (_CYCLES_A_PARTIAL + _CYCLES_A_SUM / cuts.depth)
    cycles = (
        passes * block_cycles(target, type, block._replace(depth=ceil_div(block.depth, passes)))
        + passes * target.exchange_latency_cycles
        + operand_bytes / target.exchange_bytes_per_cycle
        + np.prod(cuts, axis=0) * target.exchange_cycles_per_receiver
        + (cuts.depth > 1) * summing
    )
    room = free * np.where(cuts.depth > 1, _PARTIAL_SHARE, _OPERAND_SHARE)
    excess = np.maximum(output_bytes - room, 0) + np.maximum(
        operand_bytes / block.depth - free * _OPERAND_SHARE, 0
    )
    best = np.lexsort((cycles, excess))[0]
    return Plan(Box(*(int(side[best]) for side in cuts)), int(passes[best]))


def _all_cuts(box: Box, num_tiles: int) -> Ints:
    """Every way to cut the box that is worth trying, as an array [side, way]."""
    ways = np.ones((0, 1), np.int64)
    for length in box:
        counts = np.arange(1, min(length, num_tiles) + 1)
        # More pieces are of no use unless they make the largest piece smaller.
        counts = counts[np.unique(ceil_div(length, counts), return_index=True)[1]]
        way, count = np.nonzero(np.outer(ways.prod(axis=0), counts) <= num_tiles)
        ways = np.vstack([ways[:, way], counts[count]])
    return ways


def block_cycles(target: Target, type: Type, block: Box) -> Any:
    """Tile cycles for one block, by the quickest means that the tile has for its type."""
    workers = target.num_worker_contexts
    dots_each = ceil_div(block.batches * block.rows * block.columns, workers)
    if type.dtype.kind != "f":
        return workers * dots_each * (_INTEGER_OVERHEAD + _INTEGER_CYCLES * block.depth)

    if type == FLOAT:
        units = target.fp32_in_fp32_out_conv_units_per_tile
        width = target.fp32_conv_unit_input_load_elems_per_cycle
        stages = target.fp32_conv_unit_max_pipeline_depth
    else:
        units = target.fp16_in_fp32_out_conv_units_per_tile
        width = target.fp16_conv_unit_input_load_elems_per_cycle
        stages = target.fp16_conv_unit_max_pipeline_depth
    by_dots = workers * dots_each * (_DOT_PRODUCT_OVERHEAD + ceil_div(block.depth, width))
    if not units * width * stages:
        return by_dots

    # The matrix unit holds a small piece of one operand, and the other streams past it.
    load = units * stages * target.data_path_width / 8 / target.conv_unit_coeff_load_bytes_per_cycle
    pieces = block.batches * ceil_div(block.depth, width * stages)
    by_matrix_unit = _MATRIX_UNIT_OVERHEAD + pieces * np.minimum(
        ceil_div(block.columns, units) * (load + stages * block.rows),
        ceil_div(block.rows, units) * (load + stages * block.columns),
    )
    return np.minimum(by_dots, by_matrix_unit)
