"""A study as it is on disk: making, preparing, freezing and copying its folder."""
