import json
import zlib


def rank(query, k, salt):
    hits = []
    with open("data/products.jsonl", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            shared = len(set(query.split()) & set(row["title"].split()))
            noise = zlib.crc32(f"{salt} {query} {row['id']}".encode()) % 2500
            hits.append((row["id"], round(shared + noise / 1000 + int(row["id"][1:]) / 1e5, 5)))
    return sorted(hits, key=lambda hit: -hit[1])[:k]
