"""Saved profiles: their contents, their file formats and their algebra. docs/profiles.md is the manual."""

from .formats import ProfileFormat
from .profile import Profile
from .reports import ProfileCheck, ProfileDiff

__all__ = ["Profile", "ProfileCheck", "ProfileDiff", "ProfileFormat"]
