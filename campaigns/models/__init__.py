from campaigns.models.base import CampaignRecord, Record
from campaigns.models.campaign import Campaign, Shape
from campaigns.models.field import Measurement, Photo, Plot, Sample, Variable, Visit
from campaigns.models.files import Import, StoredFile
from campaigns.models.people import ApiToken, Membership, Role

__all__ = [
    "ApiToken",
    "Campaign",
    "CampaignRecord",
    "Import",
    "Measurement",
    "Membership",
    "Photo",
    "Plot",
    "Record",
    "Role",
    "Sample",
    "Shape",
    "StoredFile",
    "Variable",
    "Visit",
]
