"""The table that this folder's family modules fill. It starts as the array API's."""

from harness.backends.array_api import array_api_as
from harness.backends.site import Options, Site, Spellings

_STANDARD = array_api_as("mx")
SPELLINGS = Spellings(_STANDARD)


def standard(site: Site) -> Options:
    """The array API's spellings, for a speller that adds to them."""
    return _STANDARD.spellers[site.op.op](site, site.op)


def dtype_text(dtype: str) -> str:
    return "mx.bool_" if dtype == "bool" else f"mx.{dtype}"


def narrowed(site: Site, summed: str) -> str:
    """MLX sums integers of under 32 bits in 32."""
    dtype = site.result.dtype
    return f"{summed}.astype({dtype_text(dtype)})" if dtype in ("int8", "int16", "uint8") else summed
