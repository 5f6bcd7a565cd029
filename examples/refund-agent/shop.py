"""Stands in for the shop's back end, so that an eval can never move real money."""

ORDERS = {
    "A17": "delivered 40 days ago",
    "B22": "in transit",
    "C35": "delivered yesterday",
}


def call_tool(name: str, arguments: dict[str, str]) -> dict[str, str]:
    if name == "lookup_order":
        return {"status": ORDERS.get(str(arguments.get("order_id")), "no such order")}
    return {"status": "refund issued"}
