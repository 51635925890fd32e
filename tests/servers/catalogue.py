"""What the real servers hold, and a workspace that evaluates them."""

import json

MASTER_KEY = "a-master-key-for-this-test-only"

DOCUMENTS = [
    {"id": "kettle", "title": "steel kettle", "price": 30, "brand": 1},
    {"id": "teapot", "title": "glass teapot", "price": 20, "brand": 1},
    {"id": "whistler", "title": "whistling kettle for gas stoves", "price": 40, "brand": 1},
    *(
        {"id": f"mug{n}", "title": "mug" + " plain" * n, "price": 100 + n, "brand": n % 2}
        for n in range(12)
    ),
]


def evaluate(workspace, settings):
    """`harness eval` on two queries. Kettle's relevant one is at rank 2, teapot's at rank 1."""
    workspace.write("documents.json", json.dumps(DOCUMENTS))
    workspace.write("queries.tsv", "id\tquery\nq1\tkettle\nq2\tteapot\n")
    workspace.write("key.qrels", "q1 0 whistler 1\nq1 0 kettle 0\nq2 0 teapot 1\n")
    config = {
        "dataset": {"documents": "documents.json", "queries": "queries.tsv", "fields": ["title"]},
        "qrels": "key.qrels",
        "system": settings,
    }
    workspace.write("server.yaml", json.dumps(config))
    return workspace("eval", "server.yaml", "-m", "RR", "--format", "json")
