from django.apps import AppConfig


class SensorsConfig(AppConfig):
    name = "sensors"

    def ready(self) -> None:
        from campaigns.sheets.placing import KNOWN_GROUND
        from campaigns.signals import plots_changed
        from jobs.kinds import Kind, register
        from sensors import services
        from sensors.web import panels

        register(Kind("survey", "Checking a flight", "sensors.surveying.survey_flight"))
        register(Kind("extract", "Extracting features", "sensors.extraction.extract"))
        plots_changed.connect(services.follow_plots)
        KNOWN_GROUND.append(services.outlines)
        panels.register()
