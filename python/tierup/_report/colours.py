"""The colours of the tiers, which all parts of a page share. Dark text is readable on each."""

OF_TIERS = {
    "interpreter": "#f2a65a",
    "baseline": "#e6d75c",
    "optimized": "#5fb878",
    "native": "#82aee3",
    "gc": "#c79ad9",
}
INLINED = "#b3e0bf"
OSR = "#2f8f8a"
DISCARDED = "#d6404e"
