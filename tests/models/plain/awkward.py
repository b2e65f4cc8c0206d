"""Modules that were written to break the shortcuts."""

import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch.utils.checkpoint import checkpoint
from torch_geometric.utils import degree, dropout_edge

WIDTH, NODES = 8, 300


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x

    @staticmethod
    def backward(ctx, grad):
        return -grad


class Halved(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return grad / 2


class Net(torch.nn.Module):
    """Two layers with `before` on the features and `between` on the hidden vectors."""

    def __init__(self, features, labels, before=None, between=None, conv=pyg.GCNConv):
        super().__init__()
        self.before, self.between, self.calls, self.kept = before, between, 0, None
        self.first, self.second = conv(-1, WIDTH), conv(WIDTH, labels)
        self.norm, self.query = torch.nn.BatchNorm1d(WIDTH), torch.nn.Linear(WIDTH, WIDTH)
        self.vectors = torch.nn.Parameter(torch.randn(NODES, WIDTH))

    def drop(self, x, **options):
        return F.dropout(x, 0.3, self.training, **options)

    def forward(self, x, edge_index):
        self.calls += 1
        self.edges = edge_index
        x = self.before(self, x) if self.before else self.drop(x)
        h = self.first(x, self.edges).tanh()
        h = self.between(self, h) if self.between else h
        return self.second(self.drop(h), self.edges), h


def before(function):
    return lambda features, labels: Net(features, labels, before=function)


def between(function):
    return lambda features, labels: Net(features, labels, between=function)


def layer(conv, **options):
    return lambda features, labels: Net(
        features, labels, conv=lambda a, b: conv(features if a < 0 else a, b, **options)
    )


def ready_made(kind, **options):
    return lambda features, labels: kind(features, WIDTH, 3, labels, dropout=0.4, **options)


def first_column_zeroed(net, x):
    x[:, 0] = 0
    return x


def dropped_then_changed(net, x):
    x = net.drop(x)
    x[::2] += 1
    return x


def changed_through_a_view(net, h):
    h = h * 2
    earlier, view = h + 1, h.view(-1, 2, WIDTH // 2)
    view.mul_(3)
    return h + earlier


def base_changed_after_a_view(net, h):
    h = h * 2
    view = h.unsqueeze(1)
    h.add_(1)
    return view.squeeze(1)


def term_changed_afterwards(net, h):
    term = torch.ones(len(h), 1)
    h = h + term
    term.numpy()[:] = 5
    return h


def thinned(net, x):
    net.edges = dropout_edge(net.edges, 0.3, training=net.training)[0]
    return net.drop(x)


def edges_changed_in_place(net, h):
    net.edges = net.edges.clone()
    out = h + torch.zeros_like(h).index_add_(0, net.edges[1], h.detach()[net.edges[0]])
    net.edges[0] = net.edges[0].roll(1)
    return out


def running_mean(net, h):
    net.kept = h.detach() if net.kept is None or len(net.kept) != len(h) else net.kept
    net.kept = 0.9 * net.kept + 0.1 * h.detach()
    return h + net.kept


def shifted_without_gradient(net, h):
    h = h * 2
    with torch.no_grad():
        shift = net.query(h)
        h += 1
    return h + shift


def hooked(net, h):
    if h.requires_grad:
        h.register_hook(torch.neg)
    return h


def in_half_precision(net, h):
    with torch.autocast("cpu"):
        return net.query(h).float()


def swallowing(net, h):
    try:
        return Halved.apply(h)
    except Exception:
        return h


class WithLabels(torch.nn.Module):
    def __init__(self, features, labels):
        super().__init__()
        self.sage = pyg.GraphSAGE(features + labels, WIDTH, 2, labels)

    def forward(self, x, edge_index, y_train):
        self.joined = torch.cat([F.dropout(x, 0.5, self.training), y_train], 1)
        return self.sage(self.joined, edge_index)

    def extra_losses(self, logits, y_train, train_mask):
        return {"size": logits.square().mean() * self.joined.mean()}


DEFERRED = {
    "batch normalisation": between(lambda net, h: net.norm(h)),
    "a vector for each node": between(lambda net, h: h + net.vectors),
    "global attention": between(lambda net, h: (net.query(h) @ h.T).softmax(1) @ h),
    "a mean over the nodes": between(lambda net, h: h - h.mean(0)),
    "a softmax over the nodes": between(lambda net, h: h.softmax(0) + F.normalize(h, dim=0)),
    "rows made of other rows": between(lambda net, h: h.view(WIDTH, -1).T.reshape(len(h), -1)),
    "x changed in place": before(lambda net, x: x.mul_(1.5)),
    "x assigned to": before(first_column_zeroed),
    "x dropped in place": before(lambda net, x: net.drop(x, inplace=True)),
    "x changed after dropout": before(dropped_then_changed),
    "x indexed after dropout": before(lambda net, x: net.drop(x)[torch.arange(len(x)).flip(0)]),
    "x sliced after dropout": before(lambda net, x: net.drop(x)[:, 3:]),
    "x joined after dropout": before(
        lambda net, x: torch.cat([net.drop(x), x, x.sum(1)[:, None]], 1)
    ),
    "x dropped twice": before(lambda net, x: net.drop(net.drop(x))),
    "x sparse and dense": before(lambda net, x: (x := net.drop(x)) / (1 + x.abs().sum(1, True))),
    "x shifted": before(lambda net, x: net.drop(x) + 1),
    "edge_index read": between(lambda net, h: h * degree(net.edges[1], len(h))[:, None]),
    "edge_index thinned": before(thinned),
    "edge_index changed": between(edges_changed_in_place),
    "changes with the epoch": between(lambda net, h: h - h.mean(0) if net.calls > 2 else h),
    "keeps its hidden vectors": between(running_mean),
    "changed through a view": between(changed_through_a_view),
    "a view of what is changed": between(base_changed_after_a_view),
    "a term changed afterwards": between(term_changed_afterwards),
    "no_grad": between(shifted_without_gradient),
    "in place": between(lambda net, h: F.relu(net.query(h).add_(h).mul_(2), inplace=True)),
    "checkpoint": between(lambda net, h: checkpoint(net.query, h, use_reentrant=False)),
    "labels and a loss": WithLabels,
    "cached": layer(pyg.GCNConv, cached=True),
    "SAGEConv": layer(pyg.SAGEConv, normalize=True),
    "SAGEConv with max": layer(pyg.SAGEConv, aggr=["max", "std"]),
    "GATConv": layer(pyg.GATConv, heads=2, concat=False, dropout=0.5),
    "GATv2Conv": layer(pyg.GATv2Conv, dropout=0.5),
    "TransformerConv": layer(pyg.TransformerConv, beta=True),
    "ChebConv": layer(pyg.ChebConv, K=3),
    "TAGConv": layer(pyg.TAGConv),
    "GraphConv against the edges": layer(pyg.GraphConv, flow="target_to_source"),
    "PyG's GCN": ready_made(pyg.GCN, jk="cat", norm="batch"),
    "PyG's GraphSAGE": ready_made(pyg.GraphSAGE, jk="max", norm="layer"),
    "PyG's GIN": ready_made(pyg.GIN, jk="lstm", train_eps=True),
    "PyG's GAT": ready_made(pyg.GAT, jk="cat", heads=2),
}
DEFERRED["cached SGConv"] = lambda features, labels: Net(
    features, labels, lambda net, x: x, conv=lambda a, b: pyg.SGConv(a, b, 2, cached=a < 0)
)
PLAIN = {
    "gradient reversal": between(lambda net, h: Reversed.apply(h)),
    "its own backward": between(lambda net, h: Halved.apply(h)),
    "its own backward, caught": between(swallowing),
    "a hook": between(hooked),
    "autocast": between(in_half_precision),
    "reentrant checkpoint": between(lambda net, h: checkpoint(net.query, h, use_reentrant=True)),
}
