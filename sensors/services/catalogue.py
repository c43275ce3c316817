"""A campaign's own sensors and platforms."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from campaigns.access import Action, Actor
from campaigns.services.writing import changing, current, write
from campaigns.sheets.options import Strict, parse_options
from retrieval.errors import InputError
from sensors.models import OwnSensor
from sensors.models.catalogue import Equipment, sensors_of
from sensors.services.flights import read_again

E = TypeVar("E", bound=Equipment)


class BandEntry(Strict):
    name: Annotated[str, Field(pattern=r"^\w{1,30}$")]
    centre_nm: Annotated[float, Field(ge=300, le=15_000)] | None = None
    width_nm: Annotated[float, Field(gt=0, le=5000)] | None = None
    role: Literal["", "blue", "green", "red", "rededge", "rededge2", "nir", "swir1", "swir2"] = ""


class _Bands(Strict):
    bands: Annotated[list[BandEntry], Field(max_length=1000)]


def save_equipment(actor: Actor, own: E, values: Mapping[str, Any], version: int | None = None) -> E:
    """Flights of a sensor whose bands change are read again."""
    if "bands" in values:
        try:
            values = {**values, **parse_options(_Bands, {"bands": values["bands"]}).model_dump()}
        except InputError as error:
            raise InputError(*error.problems, field="bands") from None
    with changing(actor, own.campaign, Action.MANAGE) as campaign:
        own, before = current(own, version) if own.pk else own, sensors_of(campaign)
        if own.pk and values.get("key", own.key) != own.key:
            raise InputError("The key cannot change: flights refer to it.", field="key")
        write(own, values)
        if (
            isinstance(own, OwnSensor)
            and (was := before.get(own.key))
            and (was.kind, was.bands) != (own.kind, own.sensor.bands)
        ):
            for flight in campaign.flights.filter(sensor=own.key):
                try:
                    read_again(flight)
                except InputError as error:
                    raise error.within(f"The flight {flight} would no longer fit") from None
    return own
