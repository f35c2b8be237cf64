"""The table that this folder's family modules fill, and the phrases that they share."""

from harness.backends.site import Code, Site, Spellings

SPELLINGS = Spellings()


def on_device(site: Site) -> str:
    return ', device="cuda"' if site.target.device == "gpu" else ""


def arange(site: Site, count: int) -> str:
    return f"torch.arange({count}{on_device(site)})"


def in_one_graph(site: Site) -> bool:
    """Whether all of the program must be traced, so that what would break a graph has to be written another way."""
    return site.mode.compiled and not (site.mode.sizes_from_data or site.mode.may_break_graphs(site.settings))


def allows_out(site: Site) -> bool:
    """Neither autograd nor vmap takes `out=`."""
    return not site.around and not site.in_place


def into_out(site: Site, call: str) -> Code:
    """`call`, written into a fresh tensor through `out=`."""
    empty = f"torch.empty({site.result.shape}, dtype=torch.{site.result.dtype}{on_device(site)})"
    return Code(None, (f"{site.out} = {empty}", f"{call[:-1]}, out={site.out})"))
