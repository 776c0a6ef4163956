class EnhancerError(ValueError):
    """A recording or a parameter that an enhancer cannot work with."""


class ChannelWarning(UserWarning):
    """The two channels may not be the air and bone of one take, but that cannot be told."""
