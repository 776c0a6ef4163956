"""What each listener hears, and in which order. Pure: settings and a seed in, steps out."""
