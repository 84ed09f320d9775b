"""The labelling pages. They need the extra `serve`."""

from skactiverank._web._links import OWNER, Links
from skactiverank._web._server import Server
from skactiverank._web._site import Address, Site

__all__ = ["OWNER", "Address", "Links", "Server", "Site"]
