"""Pages under /campaigns/SLUG/."""

from django.urls import path

from campaigns.web import campaign_pages, import_pages, job_pages, overview, plot_pages, sample_pages

urlpatterns = [
    path("", overview.overview, name="campaign"),
    path("settings/", campaign_pages.settings, name="settings"),
    path("settings/edit/", campaign_pages.edit_campaign, name="campaign-edit"),
    path("settings/study-area/", campaign_pages.study_area, name="study-area"),
    path("settings/members/", campaign_pages.set_member, name="member-set"),
    path("settings/members/<int:pk>/remove/", campaign_pages.remove_member, name="member-remove"),
    path("settings/variables/new/", campaign_pages.edit_variable, name="variable-new"),
    path("settings/variables/<int:pk>/", campaign_pages.edit_variable, name="variable-edit"),
    path("plots/", plot_pages.plot_list, name="plots"),
    path("plots/new/", plot_pages.edit_plot, name="plot-new"),
    path("plots/<int:pk>/", plot_pages.plot_page, name="plot"),
    path("plots/<int:pk>/edit/", plot_pages.edit_plot, name="plot-edit"),
    path("plots/<int:plot_pk>/visits/new/", plot_pages.edit_visit, name="visit-new"),
    path("plots/visits/<int:pk>/", plot_pages.edit_visit, name="visit-edit"),
    path("plots/<int:plot_pk>/samples/new/", sample_pages.edit_sample, name="sample-new"),
    path("samples/", sample_pages.sample_list, name="samples"),
    path("samples/<int:pk>/", sample_pages.sample_page, name="sample"),
    path("samples/<int:pk>/edit/", sample_pages.edit_sample, name="sample-edit"),
    path("samples/measurements/<int:pk>/", sample_pages.edit_measurement, name="measurement-edit"),
    path("imports/", import_pages.import_list, name="imports"),
    path("imports/new/", import_pages.new_import, name="import-new"),
    path("imports/<int:pk>/", import_pages.import_page, name="import"),
    path("imports/<int:pk>/discard/", import_pages.discard_import, name="import-discard"),
    path("jobs/<int:pk>/", job_pages.progress, name="job-progress"),
    path("jobs/<int:pk>/cancel/", job_pages.cancel, name="job-cancel"),
]
