"""From a study or a ratings file to numbers: load the ratings, then analyse them."""
