"""Values that follow from one visit's measured ones. They are never stored, so they cannot fall out of step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from campaigns.models import Campaign
from retrieval import soil

CARBON_INPUTS = ("soc", "bulk_density", "coarse_fraction")


@dataclass
class Values:
    """What is known of one layer, by variable. `gaps` say why something that might be expected is missing."""

    depth_top_cm: float | None = None
    depth_bottom_cm: float | None = None
    values: dict[str, float] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)

    @property
    def salinity_class(self) -> str:
        return next((soil.salinity_class(k, self.values[k]) for k in soil.SALINITY_BREAKS if k in self.values), "")

    def put(self, key: str, value_or_reason: float | str) -> None:
        if isinstance(value_or_reason, str):
            self.gaps[key] = value_or_reason
        else:
            self.values[key] = value_or_reason


@dataclass(frozen=True)
class Rules:
    """`layered` variables change with depth; the others, such as leaf area, belong to the visit."""

    layered: set[str]
    stocks: set[str]
    bulk_density_of: str


def add_carbon_density(samples: Sequence[Values], rules: Rules) -> None:
    """Each sample with carbon gets its density, borrowing what it lacks from other cores of the same layer."""
    for sample in samples:
        top, bottom = sample.depth_top_cm, sample.depth_bottom_cm
        if "soc" not in sample.values or "socd" in sample.values or top is None or bottom is None:
            continue
        others = [other for other in samples if (other.depth_top_cm, other.depth_bottom_cm) == (top, bottom)]
        inputs = {key: sample.values.get(key, _mean(others, key)) for key in CARBON_INPUTS}
        if any("bulk_density" in other.values for other in samples):
            sample.put("socd", _carbon_density(inputs, bottom - top, rules))


def over_depth(samples: Sequence[Values], top_cm: float, bottom_cm: float, rules: Rules) -> Values:
    combined = Values(top_cm, bottom_cm)
    keys = {key for sample in samples for key in sample.values}
    layers = {key: _layers(samples, key) for key in (*keys, *CARBON_INPUTS, "socd")}
    if {"soc", "bulk_density"} <= keys:
        keys.add("socd")
        layers["socd"] += _carbon_across_layers(layers, top_cm, bottom_cm, rules)
    for key in keys:
        if key not in rules.layered:
            combined.put(key, fmean(sample.values[key] for sample in samples if key in sample.values))
        elif key != "socd" and not layers[key]:
            combined.put(key, "its samples have no depth")
        else:
            combined.put(key, soil.over_interval(layers[key], top_cm, bottom_cm, key in rules.stocks))
    if "socd" in combined.gaps and "coarse_fraction" in keys and not rules.bulk_density_of:
        combined.gaps["socd"] += f"; {_ASK_ABOUT_STONES}"
    return combined


_ASK_ABOUT_STONES = "the soil is stony, so the campaign has to say what bulk density is of (bulk_density_of)"


def _carbon_density(inputs: Mapping[str, float | None], thickness_cm: float, rules: Rules) -> float | str:
    soc, density, coarse_percent = (inputs[key] for key in CARBON_INPUTS)
    if soc is None or density is None:
        return "this layer has no bulk density"
    if coarse_percent and not rules.bulk_density_of:
        return _ASK_ABOUT_STONES
    coarse = (coarse_percent or 0) / 100 if rules.bulk_density_of == Campaign.Density.FINE_EARTH else 0
    return soil.carbon_density_kg_m2(soc, density, thickness_cm, coarse)


def _carbon_across_layers(
    layers: Mapping[str, list[soil.LayerValue]], top_cm: float, bottom_cm: float, rules: Rules
) -> list[soil.LayerValue]:
    """Carbon density for the slices where carbon and bulk density were cut into different layers."""
    found = []
    for top, bottom in soil.slices([layer for own in layers.values() for layer in own], top_cm, bottom_cm):
        if soil.in_slice(layers["socd"], top, bottom, is_stock=True) is None:
            inputs = {key: soil.in_slice(layers[key], top, bottom, is_stock=False) for key in CARBON_INPUTS}
            if not isinstance(density := _carbon_density(inputs, bottom - top, rules), str):
                found.append(soil.LayerValue(top, bottom, density))
    return found


def _layers(samples: Sequence[Values], key: str) -> list[soil.LayerValue]:
    return [
        soil.LayerValue(sample.depth_top_cm, sample.depth_bottom_cm, sample.values[key])
        for sample in samples
        if key in sample.values and sample.depth_top_cm is not None and sample.depth_bottom_cm is not None
    ]


def _mean(samples: Sequence[Values], key: str) -> float | None:
    values = [sample.values[key] for sample in samples if key in sample.values]
    return fmean(values) if values else None
