"""How a benchmark tells its results: medians with their spread, and ratios against targets."""

from statistics import median

REPEATS = 3


def tell(name, values, unit=""):
    spread = f"({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
    print(f"  {name:<52}{_number(median(values)):>10} {unit} {spread}".rstrip(), flush=True)


def compare(name, ours, theirs, *, at_least=None, at_most=None):
    """Each repeat's ratio is taken first, since its two sides ran close together."""
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    check(name, ratios, "×", at_least=at_least, at_most=at_most)


def check(name, values, unit, *, at_least=None, at_most=None):
    if at_least is not None:
        unit += f"  {'met' if median(values) >= at_least else 'MISSED'}: at least {at_least}"
    elif at_most is not None:
        unit += f"  {'met' if median(values) <= at_most else 'MISSED'}: at most {at_most}"
    tell(name, values, unit)


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
