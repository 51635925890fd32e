import os

from ranking import rank


def search(query, k, salt="declared"):
    return rank(query, k, salt + os.environ.get("SHOP_INDEX", ""))
