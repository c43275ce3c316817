"""The training table, and the links behind it."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse

from campaigns import access
from campaigns.access import Action
from campaigns.models import Plot
from campaigns.observations import parse_depth
from campaigns.web.forms import RecordForm
from campaigns.web.pages import ROWS_A_PAGE, Page, campaign_page
from retrieval.errors import InputError
from sensors import services, table
from sensors.models import Flight, LinkChoice


class LinkChoiceForm(RecordForm):
    class Meta:
        model = LinkChoice
        fields = ["flight", "kind", "date", "reason"]
        labels = {"kind": "Choice", "date": "Date of the samples"}
        help_texts = {
            "date": "A pin serves the plot's samples of this date, or its undated ones. Leave it empty to exclude.",
            "reason": "Such as: it was under the tide.",
        }

    def __init__(self, *args: Any, page: Page, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        flights = access.visible_to(page.user, Flight).filter(campaign=page.campaign)
        self.fields["flight"] = forms.ModelChoiceField(flights.order_by("source", "date"))


@campaign_page()
def feature_table(page: Page) -> HttpResponse:
    query = page.request.GET
    try:
        depth, problem = parse_depth(query.get("depth", "")), ""
    except InputError as error:
        depth, problem = None, str(error)
    built = table.build(page.campaign, depth)
    wanted = query.get("q", "").casefold()
    indexes = [index for index, row in enumerate(built.rows) if wanted in f"{row.plot} {row.stratum}".casefold()]
    if query.get("gaps"):
        indexes = [index for index in indexes if any(not links[index].flight for links in built.links.values())]
    shown = Paginator(indexes, ROWS_A_PAGE).get_page(query.get("page"))
    rows = [
        {
            "row": built.rows[index],
            "values": [
                (built.rows[index].values.get(v.key), built.rows[index].gaps.get(v.key)) for v in built.variables
            ],
            "links": [links[index] for links in built.links.values()],
            "features": [values[index] for values in built.features.values()],
        }
        for index in shown
    ]
    return page.render("sensors/features.html", table=built, rows=rows, page=shown, problem=problem)


@campaign_page(Action.ANALYSE)
def choose_link(page: Page, plot_pk: int) -> HttpResponse:
    plot = page.find(Plot, plot_pk)
    choice = LinkChoice(campaign=page.campaign, plot=plot)
    form = LinkChoiceForm(**page.posted, instance=choice, page=page, initial=page.request.GET.dict())
    title = f"Pin or exclude a flight for plot {plot.code}"
    return page.form(form, lambda form: services.choose_link(page.user, choice, form.values()), title=title)
