import json
import sys

from ranking import rank

for request in map(json.loads, sys.stdin):
    hits = [{"id": doc, "score": s} for doc, s in rank(request["query"], request["depth"], "c")]
    print(json.dumps({"id": request["id"], "hits": hits}), flush=True)
