"""Checks what a flight claims to hold against its values."""

from retrieval.raster.layout import HeldBack, Layout

# Atmospheric correction leaves dark water slightly below 0, and glint can pass 1.
LOWEST_MEDIAN = -0.02
HIGHEST_REFLECTANCE = 1.5
# No lit ground is this dark in every band.
DARKEST_SCENE = 0.005


def check(layout: Layout) -> None:
    spans = {band.name: band.percentiles for band in layout.bands if band.kind == "reflectance" and band.percentiles}
    if not spans:
        return
    shifted = any(channel.offset < 0 for layer in layout.layers for p in layer.pieces for channel in p.channels)
    for name, (low, median, high) in spans.items():
        if high > HIGHEST_REFLECTANCE:
            raise HeldBack(
                f"{name} runs from {low:.4g} to {high:.4g}, but reflectance runs from 0 to 1. Give the scale: "
                "0.0001 for Sentinel-2 (with offset -0.1 from baseline 04.00), 1/32768 for Metashape, 0.01 for percent."
            )
        if median < LOWEST_MEDIAN:
            cause = "The offset looks applied already: set offset to 0." if shifted else "Check the scale and offset."
            raise HeldBack(f"{name} has a median reflectance of {median:.3f}, which is impossible. {cause}")
    if (brightest := max(high for _, _, high in spans.values())) < DARKEST_SCENE:
        raise HeldBack(f"The brightest reflectance is {brightest:.2g}. The scale looks applied already: set it to 1.")
