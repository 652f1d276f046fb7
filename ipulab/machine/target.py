"""`Target`: the machine that a graph is built for, under the names of Poplar's getters."""

from __future__ import annotations

import dataclasses
import json
import warnings
from typing import Any, NamedTuple

import numpy as np

from ipulab.errors import GraphError, IPULabWarning, located, suggestion
from ipulab.machine.settings import COMPUTED, MAX_TILES, checked
from ipulab.machine.systems import (
    DESCRIPTIVE,
    IDENTITY,
    SYSTEMS,
    IpuLinkConfiguration,
    IpuLinkTopology,
    TargetType,
)
from ipulab.machine.types import FLOAT, HALF, QUARTER_F143, as_type
from ipulab.markup import html_table

_FORMAT, _VERSION = "ipulab.Target", 1
_MEMORY_ELEMENT_BYTES = 16 * 1024
_HEADLINES = (
    "num_ipus",
    "tiles_per_ipu",
    "num_worker_contexts",
    "bytes_per_tile",
    "tile_clock_frequency",
    "exchange_bytes_per_cycle",
    "exchange_latency_cycles",
    "max_ipu_sync_delay",
)


class GlobalExchangeConstraint(NamedTuple):
    """The flows, as (source IPU, destination IPU), share this bandwidth in bits a second."""

    bandwidth: float
    flows: tuple[tuple[int, int], ...]


@dataclasses.dataclass(frozen=True, order=True, init=False, repr=False)
class Target:
    """An immutable description of a machine. Make one with `create_ipu_target`.

    Cycles are the tile clock's. `ipulab.machine.systems` has each system's figures, and
    `ipulab.machine.timing` the model that uses them.
    """

    target_system_string: str
    target_arch_string: str
    target_type: TargetType
    num_ipus: int
    tiles_per_ipu: int
    num_worker_contexts: int
    bytes_per_tile: int
    tile_clock_frequency: float  # Hz
    data_path_width: int  # bits
    accurate_half: bool  # False: halves are kept as float32, unrounded
    min_ipu_sync_delay: int
    max_ipu_sync_delay: int
    global_sync_cycles: int
    exchange_bytes_per_cycle: float
    exchange_latency_cycles: int
    exchange_cycles_per_receiver: float
    exchange_cycles_per_message: float
    memcpy_bytes_per_cycle: float
    memcpy_latency_cycles: int
    memcpy_cycles_per_piece: float
    ipu_link_topology: IpuLinkTopology
    ipu_link_hop_seconds: float
    ipu_link_bytes_per_second: float  # all of one IPU's links, in each direction
    host_latency_seconds: float
    host_bytes_per_second: float
    interleaved_memory_element_index: int
    num_stride_bits: int
    quarter_metadata_vector_width: int
    fp8_conv_unit_max_pipeline_depth: int
    fp16_conv_unit_max_pipeline_depth: int
    fp32_conv_unit_max_pipeline_depth: int
    fp8_conv_unit_input_load_elems_per_cycle: int
    fp16_conv_unit_input_load_elems_per_cycle: int
    fp32_conv_unit_input_load_elems_per_cycle: int
    fp8_in_fp16_out_conv_units_per_tile: int
    fp16_in_fp16_out_conv_units_per_tile: int
    fp16_in_fp32_out_conv_units_per_tile: int
    fp32_in_fp32_out_conv_units_per_tile: int
    conv_unit_coeff_load_bytes_per_cycle: int
    rpt_count_max: int
    supports_exchange_bus_sharing: bool
    tiles_per_shared_exchange_bus: int
    num_tiles_per_xb_context: int
    num_contexts_per_xb: int
    atomic_store_granularity: int
    fp_ictl_reg_index: int
    dbg_data_reg_index: int
    ipu_link_configuration: IpuLinkConfiguration
    ipu_link_domain_size: int
    instance_size: int
    gateway_mode: bool

    def __init__(self, system: str = "ipu2", /, **figures: Any) -> None:
        values = {name: figure.value for name, figure in _system(system).items()}
        values |= {name: checked(name, value) for name, value in figures.items()}
        for name, value in values.items():
            object.__setattr__(self, name, value)
        if self.num_tiles > MAX_TILES:
            problem = f"{self.num_ipus} IPUs of {self.tiles_per_ipu:,} tiles are too many."
            raise GraphError(located(problem, f"A target has at most {MAX_TILES:,} tiles."))

    @staticmethod
    def create_ipu_target(
        system: str = "ipu2",
        num_ipus: int | None = None,
        tiles_per_ipu: int | None = None,
        **options: Any,
    ) -> Target:
        """A whole system, or a part of it. The options are those of `replace`."""
        whole = Target(system)
        if not whole.target_system_string.startswith("IPU-POD"):
            whole = whole.replace(num_ipus=num_ipus or 1)  # chips can be had in any number
        tiles = whole.tiles_per_ipu if tiles_per_ipu is None else tiles_per_ipu
        part = whole.create_virtual_target(num_ipus or whole.num_ipus, tiles)
        _warn_if_descriptive(part, options)
        return part._with(options)

    @staticmethod
    def create_cpu_target(accurate_half: bool = False, num_ipus: int = 1) -> Target:
        """One large tile, with one worker, for each "IPU"."""
        return Target("cpu", accurate_half=accurate_half, num_ipus=num_ipus)

    def create_virtual_target(self, num_ipus: int, tiles_per_ipu: int) -> Target:
        """A part of this machine."""
        sizes = {"num_ipus": num_ipus, "tiles_per_ipu": tiles_per_ipu}
        for name, size in sizes.items():
            if checked(name, size) > getattr(self, name):
                problem = (
                    f"{name}={size} is more than the {getattr(self, name):,} of this "
                    f"{self.target_system_string} target."
                )
                remedy = f"Ask for fewer, or make a what-if machine: target.replace({name}={size})."
                raise GraphError(located(problem, remedy))
        return self._with(sizes)

    def replace(self, **changes: Any) -> Target:
        """A what-if machine, such as `target.replace(exchange_bytes_per_cycle=8)`."""
        _warn_if_descriptive(self, changes)
        return self._with(changes)

    def _with(self, changes: dict[str, Any]) -> Target:
        return Target(self.target_system_string, **self.target_options | changes)

    @property
    def target_options(self) -> dict[str, Any]:
        """The figures that differ from the system's own."""
        figures = SYSTEMS[self.target_system_string]
        return {name: value for name, value in vars(self).items() if value != figures[name].value}

    def provenance(self, name: str) -> str:
        """Whether a figure is "published", "derived", "fitted" or "assumed" (as yours are)."""
        figures = SYSTEMS[self.target_system_string]
        if isinstance(name, str) and name in figures:
            return "assumed" if name in self.target_options else figures[name].provenance
        if isinstance(name, str) and name in COMPUTED:
            mark, basis = COMPUTED[name]
            return "assumed" if self.provenance(basis) == "assumed" else mark
        problem = f"A target has no figure {name!r:.80}."
        raise GraphError(located(problem, suggestion(name, [*figures, *COMPUTED])))

    @property
    def num_tiles(self) -> int:
        return self.num_ipus * self.tiles_per_ipu

    @property
    def memory_bytes(self) -> int:
        return self.num_tiles * self.bytes_per_tile

    @property
    def memory_element_offsets(self) -> tuple[int, ...]:
        """Where each memory bank starts. Interleaved banks count in pairs."""
        if self.target_type is TargetType.CPU:
            return (0,)
        step, end = _MEMORY_ELEMENT_BYTES, self.bytes_per_tile
        interleaved = min(self.interleaved_memory_element_index * step, end)
        return (*range(0, interleaved, step), *range(interleaved, end, 2 * step))

    @property
    def global_exchange_constraints(self) -> tuple[GlobalExchangeConstraint, ...]:
        """What each IPU can send to all the others, and then what each can receive."""
        ipus = range(self.num_ipus if self.num_ipus > 1 else 0)
        leaving = [tuple((i, j) for j in ipus if j != i) for i in ipus]
        entering = [tuple((j, i) for j in ipus if j != i) for i in ipus]
        bits = 8 * self.ipu_link_bytes_per_second
        return tuple(GlobalExchangeConstraint(bits, flows) for flows in leaving + entering)

    def type_size(self, type: Any) -> int:
        """The bytes of one element."""
        return 4 if as_type(type) == HALF and not self.accurate_half else as_type(type).size

    def vector_width(self, type: Any) -> int:
        """The elements that one instruction can work on."""
        return max(1, self.data_path_width // (8 * as_type(type).size))

    @property
    def float_vector_width(self) -> int:
        return self.vector_width(FLOAT)

    @property
    def half_vector_width(self) -> int:
        return self.vector_width(HALF)

    @property
    def quarter_vector_width(self) -> int:
        return self.vector_width(QUARTER_F143)

    def weights_per_conv_unit(self, type: Any) -> int:
        depth = self.conv_unit_max_pipeline_depth(type)
        return depth * self.conv_unit_input_load_elems_per_cycle(type)

    def conv_unit_input_load_elems_per_cycle(self, type: Any) -> int:
        return getattr(self, f"{_precision(type)}_conv_unit_input_load_elems_per_cycle")

    def conv_unit_max_pipeline_depth(self, partials_type: Any) -> int:
        return getattr(self, f"{_precision(partials_type)}_conv_unit_max_pipeline_depth")

    def num_conv_units(self, activations_type: Any, partials_type: Any) -> int:
        """A tile's matrix units for this pair of types: 0 if it has none."""
        pair = f"{_precision(activations_type)}_in_{_precision(partials_type)}_out"
        return getattr(self, f"{pair}_conv_units_per_tile", 0)

    def tile_host_exchange_xb(self, tile: int) -> int:
        """The exchange block through which a tile reaches the host. Tiles fill them in order."""
        return self._host_context(tile)[0] // self.num_contexts_per_xb

    def tile_host_exchange_context(self, tile: int) -> int:
        return self._host_context(tile)[0] % self.num_contexts_per_xb

    def tile_host_exchange_context_position(self, tile: int) -> int:
        return self._host_context(tile)[1]

    def _host_context(self, tile: int) -> tuple[int, int]:
        if not isinstance(tile, int | np.integer) or not 0 <= tile < self.num_tiles:
            remedy = f"Its tiles are 0 to {self.num_tiles - 1}."
            raise GraphError(located(f"This target has no tile {tile!r:.80}.", remedy))
        return divmod(int(tile) % self.tiles_per_ipu, self.num_tiles_per_xb_context)

    def make_fp_ictl_value(self, inv: bool, div0: bool, oflo: bool, esr: bool, nanoo: bool) -> int:
        """The floating-point control register with these flags set."""
        bits = {0: inv, 1: div0, 2: oflo, 19: esr, 20: nanoo}
        return sum(1 << bit for bit, flag in bits.items() if flag)

    def hash(self) -> int:
        """The same as `hash(target)`."""
        return hash(self)

    def serialize(self) -> str:
        """JSON text with every figure, so that a later release reads back the same machine."""
        return json.dumps({"format": _FORMAT, "version": _VERSION, "figures": vars(self)}, indent=1)

    @staticmethod
    def deserialize(text: str | bytes) -> Target:
        """The target that `serialize` wrote."""
        try:
            document = json.loads(text.lstrip("\ufeff") if isinstance(text, str) else text)
            if document["format"] != _FORMAT:
                raise ValueError(f"its format is {document['format']!r:.80}")
            if document["version"] != _VERSION:
                problem = f"This target was saved in format version {document['version']!r:.80}."
                remedy = f"This release reads version {_VERSION}. Upgrade ipulab."
                raise GraphError(located(problem, remedy))
            figures = dict(document["figures"])
            system = figures["target_system_string"]
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            problem = f"This is not a serialized target: {reason}."
            raise GraphError(located(problem, "Pass the text from target.serialize().")) from None
        return Target(system, **{name: figures[name] for name in figures if name not in IDENTITY})

    def __reduce__(self) -> tuple[Any, ...]:
        return Target.deserialize, (self.serialize(),)

    def __repr__(self) -> str:
        options = "".join(
            f", {name}={str(value) if isinstance(value, str) else value!r}"
            for name, value in self.target_options.items()
        )
        return f"Target({self.target_system_string!r}{options})"

    def _repr_html_(self) -> str:
        shown = dict.fromkeys([*_HEADLINES, *self.target_options])
        rows = [[name, _figure(getattr(self, name)), self.provenance(name)] for name in shown]
        return html_table(f"Target {self}", ["figure", "value", "provenance"], rows)

    def __str__(self) -> str:
        ipus = f"{self.num_ipus} IPUs of " if self.num_ipus > 1 else ""
        what_if = self.target_options.keys() - {"num_ipus", "tiles_per_ipu", "accurate_half"}
        return (
            f"{self.target_system_string}{' (what-if)' if what_if else ''}: {ipus}"
            f"{self.tiles_per_ipu:,} tile{'s' * (self.tiles_per_ipu > 1)}, "
            f"{self.bytes_per_tile / 1024:,.0f} KiB each, {self.tile_clock_frequency / 1e9:g} GHz"
        )


def _figure(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:,.0f}" if value == int(value) else f"{value:g}"


def _system(name: str) -> dict[str, Any]:
    for known, figures in SYSTEMS.items():
        if isinstance(name, str) and name.lower() == known.lower():
            return figures
    order = "" if isinstance(name, str) else "The system's name comes first, unlike in Poplar. "
    choices = ", ".join(map(repr, SYSTEMS))
    problem = f"There is no system {name!r:.80}."
    raise GraphError(located(problem, f"{order}The choices are {choices}."))


def _precision(type: Any) -> str:
    element = as_type(type)
    if element not in (FLOAT, HALF) and not element.is_quarter:
        problem = f"The matrix units do not work on {element!r}."
        raise GraphError(located(problem, "Use FLOAT, HALF or a quarter type."))
    return f"fp{8 * element.size}"


def _warn_if_descriptive(target: Target, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        if name in DESCRIPTIVE and checked(name, value) != getattr(target, name):
            message = (
                f"The effect of {name} is not modelled. Your estimators can read the new value, "
                "but it changes none of the simulator's own cycles."
            )
            warnings.warn(message, IPULabWarning, stacklevel=3)


_default = Target()


def default_target() -> Target:
    """The target of a bare `Graph()`."""
    return _default


def set_default_target(target: Target) -> None:
    """Choose the target of every later bare `Graph()`."""
    global _default
    if not isinstance(target, Target):
        remedy = "Make one with Target.create_ipu_target."
        raise GraphError(located(f"{target!r:.80} is not a Target.", remedy))
    _default = target
