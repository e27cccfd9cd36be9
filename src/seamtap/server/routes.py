"""The two routes of a launched tap whose upstream is not one fixed URL. A launch imports this."""

import re

CLOSED = "closed"  # stands for a provider that cannot be tapped, where no call may go around the tap
VERTEX = "vertex"
MULTI_REGIONS = ("us", "eu")


def vertex_url(location: str | None) -> str:
    if location in MULTI_REGIONS:
        return f"https://aiplatform.{location}.rep.googleapis.com"
    return f"https://{'' if location in (None, 'global') else f'{location}-'}aiplatform.googleapis.com"


def vertex_url_for(path: str) -> str:
    """Vertex AI has a host for each location."""
    location = re.match(r"/[^/]+/projects/[^/]+/locations/([a-z\d-]+)/", path)
    return vertex_url(location[1] if location else None)
