"""The forms that make a map, a change map and zones."""

from typing import Any

import shapely
from django import forms

from campaigns.sheets.options import parse_options
from campaigns.web.forms import DateInput, Form
from maps.plan import MapSettings
from retrieval.errors import InputError

MASKS = {"water": "Leave out water", "vegetation": "Leave out water and bare ground", "none": "None"}


class MapForm(Form):
    mask = forms.ChoiceField(choices=list(MASKS.items()))
    min_ndvi = forms.FloatField(required=False, initial=0.2, label="Bare ground is below an NDVI of")
    date = forms.DateField(required=False, widget=DateInput, help_text="Empty takes the middle sampling date.")
    cell_size = forms.FloatField(required=False, label="Cell size (m)", help_text="Empty takes the plots' size.")
    breaks = forms.CharField(
        required=False, label="Class breaks", help_text="Like 0.5 1 2. Salinity has its own grades."
    )
    probability_sample = forms.BooleanField(
        required=False, label="The plots are a simple random sample", help_text="Their own mean is then given too."
    )
    folded = ("date", "cell_size", "breaks", "probability_sample")

    def settings(self) -> MapSettings:
        typed: dict[str, Any] = {name: value for name, value in self.cleaned_data.items() if value is not None}
        return parse_options(MapSettings, typed | {"breaks": [own.rstrip(",;") for own in typed["breaks"].split()]})


class ChangeForm(Form):
    earlier: Any = forms.ModelChoiceField(None, label="Subtract")


class ZoneForm(Form):
    name = forms.CharField(required=False, max_length=100)
    outline = forms.CharField(required=False, widget=forms.HiddenInput)
    file = forms.FileField(required=False)

    def drawn(self) -> shapely.Geometry:
        if not (shape := shapely.from_geojson(self.cleaned_data["outline"], on_invalid="ignore")):
            raise InputError("Draw a zone on the map, or choose a file.")
        return shape
