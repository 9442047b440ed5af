"""Build a small repository whose unmerged branches stand in for pull requests: sample_repository.py FOLDER"""

import os
import subprocess
import sys
from pathlib import Path

CART = '''\
"""A shopping cart."""


def total(prices: list[int]) -> int:
    """The sum of prices in cents."""
    return sum(prices)
'''

# The default list is shared by all callers, and the last line names a variable that does not exist.
COUPONS = '''

def apply_coupon(prices: list[int], code: str, percent: int, redeemed: list[str] = []) -> int:
    """The total after a coupon, which a customer can redeem once."""
    if code in redeemed:
        return total(prices)
    redeemed.append(code)
    discount = total(prices) * percent // 100
    return total(prices) - discont
'''

RECEIPT = '''\
"""Text for receipts."""


def dollars(cents: int) -> str:
    sign = "-" if cents < 0 else ""
    whole, fraction = divmod(abs(cents), 100)
    return f"{sign}${whole}.{fraction:02d}"
'''

RECEIPT_TEST = """\
from receipt import dollars


def test_dollars():
    assert dollars(0) == "$0.00"
    assert dollars(1205) == "$12.05"
    assert dollars(-5) == "-$0.05"
"""

MAIN = {"README.md": "# Shop\n", "cart.py": CART}
BRANCHES = {
    "coupons": ("Add coupons", {"cart.py": CART + COUPONS}),
    "receipts": ("Format amounts for receipts", {"receipt.py": RECEIPT, "test_receipt.py": RECEIPT_TEST}),
    "readme": ("Say what the shop counts in", {"README.md": "# Shop\n\nAll prices are whole cents.\n"}),
}

# The same commits on every machine, whatever its Git configuration.
GIT_ENVIRONMENT = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "revsweep", "EMAIL": "sample@example.com", "DATE": "2026-01-01T12:00:00Z"}.items()
}


def build(folder: Path) -> None:
    def git(*arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=folder, env=GIT_ENVIRONMENT, check=True)

    def commit(message: str, files: dict[str, str]) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)
        git("add", *files)
        git("commit", "--quiet", "--message", message)

    folder.mkdir(parents=True)
    git("init", "--quiet", "--initial-branch=main")
    commit("Add the cart", MAIN)
    for branch, (message, files) in BRANCHES.items():
        git("switch", "--quiet", "--create", branch, "main")
        commit(message, files)
    git("switch", "--quiet", "main")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
