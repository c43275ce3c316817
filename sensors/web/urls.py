from django.urls import path

from sensors.web import feature_pages, flight_pages

urlpatterns = [
    path("flights/", flight_pages.flight_list, name="flights"),
    path("flights/new/", flight_pages.edit_flight, name="flight-new"),
    path("flights/<int:pk>/", flight_pages.flight_page, name="flight"),
    path("flights/<int:pk>/edit/", flight_pages.edit_flight, name="flight-edit"),
    path("features/", feature_pages.feature_table, name="features"),
    path("features/plots/<int:plot_pk>/choose/", feature_pages.choose_link, name="link-choose"),
]
