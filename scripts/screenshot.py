"""Retake docs/images/dashboard.png: python -m scripts.screenshot

Real campaigns of the `static` provider, on sample code in the tests' simulated GitHub. Needs Chromium.
"""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from revsweep.campaigns import launch
from revsweep.engine.session import open_engine
from revsweep.web.rendering import page_of
from scripts.sample_repository import CART, COUPONS, MAIN, RECEIPT
from tests.support.world import World
from tests.web.site import Site, browser_page, site_of

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "dashboard.png"
STATIC = {"provider": "static", "name": None, "base_url": None}
REDEMPTIONS = '''\
"""Which customer has used which coupon."""

import sqlite3


def redeemed_by(database: sqlite3.Connection, customer: str) -> list[str]:
    rows = database.execute(f"SELECT code FROM redemptions WHERE customer = '{customer}'")
    return [code for (code,) in rows]
'''
PULLS = {
    "Let customers redeem coupons": {
        "cart.py": CART + COUPONS,
        "redemptions.py": REDEMPTIONS,
        "uv.lock": "version = 1\n",
    },
    "Format amounts for receipts": {"receipt.py": RECEIPT},
}


@asynccontextmanager
async def swept(world: World) -> AsyncIterator[tuple[Site, str]]:
    world.repo.commit("main", MAIN)
    for title, files in PULLS.items():
        world.repo.open_pull(files, title=title, author=None)
    async with world.worker(model=STATIC) as (client, services), site_of(client, services) as site:
        campaign = await launch.start(client, site.store, world.spec(model=STATIC, post=True), own_queue=False)
        await launch.finish(client, site.store, campaign)
        yield site, campaign


async def main(root: Path) -> None:
    with open_engine(root) as engine:
        address = (await engine.client()).service_client.config.target_host
        with closing(World(root, address)) as world:
            async with swept(world) as (site, campaign), browser_page(viewport={"width": 1280, "height": 800}) as page:
                await page.goto(site.url + page_of(site.store.journal.pull_runs(campaign)[0].address))
                await page.screenshot(path=PICTURE, full_page=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
