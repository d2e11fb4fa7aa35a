"""A shop's own tools. Other services import this file too, but only the agent worker calls it."""

import hmac
import os
from typing import Any

import folkmoot

ORDERS: dict[int, dict[str, Any]] = {
    1001: {"item": "teapot", "usd": 24, "state": "delivered"},
    1002: {"item": "lamp", "usd": 60, "state": "lost"},
}


@folkmoot.tool(read_only=True)
def look_up_order(number: int) -> dict[str, Any]:
    """Give an order's item, price and state."""
    if number not in ORDERS:
        raise LookupError(f"there is no order {number}")
    return ORDERS[number]


@folkmoot.tool(safe=True)
def refund(number: int, context: folkmoot.CallContext) -> dict[str, Any]:
    """Issue a voucher for the price of an order that was lost."""
    order = look_up_order(number)
    if order["state"] != "lost":  # a rule that must hold belongs in code, not only in a prompt
        raise ValueError(f"order {number} was {order['state']}, not lost")
    # Read here and not on import, since the other services do not have it.
    secret = os.environ["SHOP_SECRET"].encode()
    # A second attempt after a crash has the same key, and so issues the same voucher.
    code = hmac.digest(secret, context.idempotency_key.encode(), "sha256").hex()[:12]
    return {"voucher": code, "usd": order["usd"]}
