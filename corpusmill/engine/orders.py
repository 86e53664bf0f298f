"""Work that was asked for in Dagster and takes several runs. A sensor launches them in turn."""

from pydantic import BaseModel

from io_managers.store import Store


class Order(BaseModel):
    """`id` is that of the run or the backfill that placed it."""

    id: str
    targets: list[str]
    unattended: bool = False


def place(store: Store, order: Order) -> None:
    store.put_record(f"orders/{order.id}.json", order)


def standing(store: Store) -> list[Order]:
    orders = (store.get(path, Order) for path in store.records("orders/*.json"))
    return [order for order in orders if order]


def close(store: Store, order: Order) -> None:
    store.remove_record(f"orders/{order.id}.json")
