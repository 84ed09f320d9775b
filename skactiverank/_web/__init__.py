"""The labelling pages. They need the extra `serve`."""

from skactiverank._web._links import Links
from skactiverank._web._server import Server
from skactiverank._web._site import Address, Site

__all__ = ["Address", "Links", "Server", "Site"]
