"""Reads /sql with stock clickhouse-connect, and prints what it got as JSON."""

import json
import sys
from collections.abc import Callable

import clickhouse_connect
from clickhouse_connect.driver.exceptions import DatabaseError

url, text, own_file = sys.argv[1:]
client = clickhouse_connect.get_client(dsn=url, proxy_path="sql", database="onpolicy")


def failure(attempt: Callable[[], object]) -> list[object] | None:
    try:
        attempt()
    except DatabaseError as error:
        return [error.code, error.name]
    return None


EPISODES = "SELECT * FROM episodes ORDER BY episode_id"
first = client.query(EPISODES).first_item
with client.query_row_block_stream(
    "SELECT * FROM numbers(5)", settings={"max_block_size": 2}
) as blocks:
    streamed = [len(block) for block in blocks]
views = client.query("SELECT name FROM system.tables WHERE database = 'onpolicy' AND comment != ''")

seen = {
    "ping": client.ping(),
    "count": client.command("SELECT count() FROM episodes"),
    "first": {name: first[name] for name in ["episode_id", "reward", "dissatisfied", "measures"]},
    "arrived_at": first["arrived_at"].isoformat(timespec="milliseconds"),
    "frame": client.query_df(EPISODES).reward.tolist(),
    "arrow": client.query_arrow(EPISODES, use_strings=True)["episode_id"].to_pylist(),
    "columns": client.query("SELECT * FROM ledger LIMIT 0").column_names,
    "streamed": streamed,
    "views": len([client.query(f"SELECT * FROM {name}") for (name,) in views.result_rows]),
    "bound": client.query("SELECT {t:String}", parameters={"t": text}).first_row,
    "formatted": client.query("SELECT %(t)s", parameters={"t": text}).first_row,
    # Too long for a URL, so it goes as a form.
    "long": client.query(
        "SELECT count(), {t:String} FROM episodes WHERE episode_id IN {ids:Array(String)}",
        parameters={"t": text, "ids": [f"t{n}" for n in range(3000)]},
    ).first_row,
    "mistake": failure(lambda: client.query("SELECT rewrd FROM episodes")),
    "limit": failure(lambda: client.query(EPISODES, settings={"max_result_rows": 1})),
    "write": failure(lambda: client.command("TRUNCATE raw_rewards")),
    "file": failure(lambda: client.query("SELECT file({p:String})", parameters={"p": own_file})),
}
print(json.dumps(seen))
