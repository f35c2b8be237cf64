"""What inductor did to a program: the nodes that each pass changed, the patterns that matched, and what was fused."""

# These names are private, so nothing here may fail: in a release that lacks one, there are only fewer signals.
WATCH = """\
import contextlib
from unittest import mock

signals = set()


def note(node, *words):
    origin = next((each for each in (node, *node.all_input_nodes, *node.users) if each.meta.get("stack_trace")), node)
    signals.add((origin.meta.get("stack_trace") or "", " ".join(words)))


def kind(node):
    return str(getattr(node.target, "__name__", node.target)) if node.op == "call_function" else node.op


def wiring(graph):
    return {node: (kind(node), node.all_input_nodes, [kind(user) for user in node.users]) for node in graph.nodes}


def watched_pass(apply):
    def applied(observer, function):
        before = {}
        with contextlib.suppress(Exception):
            before = wiring(observer.gm.graph)
        result = apply(observer, function)
        with contextlib.suppress(Exception):
            after = wiring(observer.gm.graph)
            for node, (was, inputs, users) in before.items():
                now = after[node][0] if node in after else "nothing"
                if now != was:
                    for neighbour in (*(f"of {before[each][0]}" for each in inputs), *(f"for {u}" for u in users)):
                        note(node, observer.passname, was, "to", now, neighbour)
        return result

    return applied


def watched_pattern(apply):
    def applied(entry, match, graph, node):
        with contextlib.suppress(Exception):
            note(node, "pattern", getattr(entry, "pattern_name", None) or entry.handler.__name__, kind(node))
        return apply(entry, match, graph, node)

    return applied


def watched_fusion(fuse):
    def fused(scheduler, nodes):
        groups = fuse(scheduler, nodes)
        with contextlib.suppress(Exception):
            for group in groups:
                parts = [part.node.origins for part in group.get_nodes()]
                for origins in parts:
                    for node in origins:
                        for source in node.all_input_nodes:
                            if any(source in others for others in parts):
                                note(node, "inlined" if source in origins else "fused", kind(source), kind(node))
        return groups

    return fused


patches = []
with contextlib.suppress(Exception):
    from torch._inductor import pattern_matcher, scheduler
    from torch.fx.passes.graph_transform_observer import GraphTransformObserver

    for owner, name, watcher in (
        (GraphTransformObserver, "apply_gm_pass", watched_pass),
        (GraphTransformObserver, "apply_graph_pass", watched_pass),
        *((entry, "apply", watched_pattern) for entry in pattern_matcher.PatternEntry.__subclasses__()),
        (scheduler.Scheduler, "fuse_nodes", watched_fusion),
    ):
        patches.append(mock.patch.object(owner, name, watcher(getattr(owner, name))))


def run(*inputs, compiled=run):
    with contextlib.ExitStack() as patched:
        for patch in patches:
            patched.enter_context(patch)
        return compiled(*inputs)
"""
