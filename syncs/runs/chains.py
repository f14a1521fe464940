"""Runs that carry the same images on: a run and its retries, and a run and its promotions."""

from syncs.models import SyncRun
from syncs.models.request import Relation

MAX_CHAIN = 50


def with_retries(run: SyncRun) -> list[SyncRun]:
    """The run that chose this one's images, and each retry of it in turn."""
    runs = SyncRun.objects.defer("request", "locked_paths")
    while run.relation == Relation.RETRY and run.follows_id:
        run = runs.get(pk=run.follows_id)
    chain = [run]
    while retry := runs.filter(follows=chain[-1].pk, relation=Relation.RETRY).first():
        chain.append(retry)
    return chain


def promotion_chain(run: SyncRun) -> list[SyncRun]:
    """The runs that led to this one, itself, and its promotions. Empty if it is alone."""
    runs, chain = SyncRun.objects.defer("request", "locked_paths"), [run]
    while chain[0].promotes_id:
        chain.insert(0, runs.get(pk=chain[0].promotes_id))
    later = [run]
    while later := list(runs.filter(promotes__in=later).order_by("pk")[:MAX_CHAIN]):
        chain += later
    return chain if len(chain) > 1 else []
