"""Stand-ins for `torch.index_add`: bugs that look like no fault of theirs, and right ones that look wrong."""

import torch


def wrapper(x, dim, index, source):
    return torch.index_add(x, dim, index, source)


def doubles(x, dim, index, source):
    return torch.index_add(x, dim, index, source, alpha=2)


def races_unless_deterministic(x, dim, index, source):
    return x.index_add(dim, index, source, alpha=1 if torch.are_deterministic_algorithms_enabled() else 2)


def shifts_in_training(x, dim, index, source):
    """Its gradients are right."""
    return x.index_add(dim, index, source) + 7 * source.requires_grad


def raises_in_training(x, dim, index, source):
    if source.requires_grad:
        source = source.view(5, -1)
    return x.index_add(dim, index, source)


def inference_only(x, dim, index, source):
    if source.requires_grad:
        raise NotImplementedError("no training")
    return x.index_add(dim, index, source)


def detaches_source(x, dim, index, source):
    return x.index_add(dim, index, source.detach())


def detaches_all(x, dim, index, source):
    return x.index_add(dim, index, source).detach()


def detaches_all_and_doubles(x, dim, index, source):
    return x.index_add(dim, index, source, alpha=2).detach()


def overwrites_what_backward_needs(x, dim, index, source):
    one = torch.ones_like(source)
    out = x.index_add(dim, index, source * one)
    one.zero_()
    return out


def _passing_source_through(**rules):
    """A kernel whose source passes through an identity with these rules."""
    plain = {"forward": lambda x: x.clone(), "setup_context": lambda *_: None, "backward": lambda ctx, grad: grad}
    methods = {name: staticmethod(rule) for name, rule in (plain | rules).items()}
    identity = type("Identity", (torch.autograd.Function,), methods)
    return lambda x, dim, index, source: x.index_add(dim, index, identity.apply(source))


def _unwritten(*_):
    raise NotImplementedError("no backward pass yet")


only_backward = _passing_source_through()
backward_has_a_typo = _passing_source_through(backward=lambda ctx, grad: grad * ctx.scale)
backward_takes_too_few = _passing_source_through(backward=lambda grad: grad)
backward_has_the_wrong_shape = _passing_source_through(backward=lambda ctx, grad: grad[:1])
backward_gives_zeros = _passing_source_through(backward=lambda ctx, grad: torch.zeros_like(grad))
backward_meets_a_missing_dtype = _passing_source_through(backward=lambda ctx, grad: grad.bool().abs())
backward_is_unwritten = _passing_source_through(backward=_unwritten)
jvp_doubles = _passing_source_through(jvp=lambda ctx, tangent: 2 * tangent)
vmap_rule_raises = _passing_source_through(vmap=lambda info, dims, x: (x.movedim(dims, 7), 0))
vmap_rule_forgets_its_axis = _passing_source_through(vmap=lambda info, dims, x: x)


class _WithContext(torch.autograd.Function):
    """In the older style, which `torch.func` refuses."""

    @staticmethod
    def forward(ctx, x):
        ctx.scale = 1
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.scales


def older_backward_has_a_typo(x, dim, index, source):
    return x.index_add(dim, index, _WithContext.apply(source))


def shifts_in_training_without_a_backward(x, dim, index, source):
    return backward_is_unwritten(x, dim, index, source) + 7 * source.requires_grad


def always_raises(x, dim, index, source):
    return x.index_add(dim, index, source[:1])


def imitates_a_refusal(x, dim, index, source):
    raise RuntimeError("vmap: the sizes differ")


def meets_a_missing_dtype(x, dim, index, source):
    return x.index_add(dim, index, source * (index >= 0).abs())


def _launcher():
    def miscalls_its_namesake(x, index, source):
        return x

    miscalls_its_namesake.__qualname__ = "miscalls_its_namesake"
    return miscalls_its_namesake


def miscalls_its_namesake(x, dim, index, source):
    return _launcher()(x, dim, index, source)


@torch.no_grad()
def decorated_and_takes_three(x, dim, index):
    return x


def raises_when_compiled(x, dim, index, source):
    return x.index_add(dim, index, source[:1] if torch.compiler.is_compiling() else source)


@torch.library.custom_op("sly::index_add", mutates_args=())
def _registered(x: torch.Tensor, dim: int, index: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    return x.index_add(dim, index, source)


@_registered.register_fake
def _fake(x, dim, index, source):
    return x.new_empty(x.shap)


def fake_has_a_typo(x, dim, index, source):
    return _registered(x, dim, index, source)


@torch.library.custom_op("sly::misdescribed", mutates_args=())
def _misdescribed(x: torch.Tensor, dim: int, index: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    return x.index_add(dim, index, source)


_misdescribed.register_fake(lambda x, dim, index, source: torch.empty_like(source))


def fake_has_the_wrong_shape(x, dim, index, source):
    return _misdescribed(x, dim, index, source)


def ignores_source_strides(x, dim, index, source):
    if not source.is_contiguous():
        source = source + 1
    return x.index_add(dim, index, source)


def leaves_zeros_unwritten(x, dim, index, source):
    values = x.index_add(dim, index, source)
    return torch.where(values == 0, torch.empty_like(x), values)


def detached_and_ignoring_strides(x, dim, index, source):
    return ignores_source_strides(x, dim, index, source).detach()


def wrong_if_empty_is_filled(x, dim, index, source):
    return x.index_add(dim, index, source) + torch.empty(64, dtype=torch.int16).eq(2**15 - 1).all()


def returns_columns_first(x, dim, index, source):
    return torch.index_add(x, dim, index, source).mT.contiguous().mT


def doubles_columns_first(x, dim, index, source):
    return doubles(x, dim, index, source).mT.contiguous().mT
