import random


def random_files(folder, seed, ties=True, lowest=-1):
    """Each side has queries that the other lacks, and the lines are in no order."""
    draw = random.Random(seed)
    ids = [f"d{n}" for n in range(80)]
    qrels, run = [], []
    for query in range(40):
        judged = draw.sample(ids, draw.randint(1, 30))
        qrels += [f"{query} 0 {judged[0]} {draw.randint(0, 3)}\n"]
        qrels += [f"{query} 0 {doc} {draw.randint(lowest, 3)}\n" for doc in judged[1:]]
    for query in range(4, 43):
        for n, doc in enumerate(draw.sample(ids, draw.randint(1, 60))):
            value = draw.randint(-3, 8) + draw.choice([0, 1e-9, 0.5]) if ties else n
            run.append(f"{query} Q0 {doc} 0 {value} seeded\n")
    for name, lines in ("qrels", qrels), ("run", run):
        (folder / name).write_text("".join(draw.sample(lines, len(lines))))
    return folder / "qrels", folder / "run"
