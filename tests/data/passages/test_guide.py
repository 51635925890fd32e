import csv

import pytest

from tests.lab import values
from tests.pages import examples, run_page

# Hashed counts of words: these tests are about the retrievers' hits, and need no model.
# The last number prevents ties, which LlamaIndex orders by random ids.
MODELS = """
import re
from zlib import crc32

from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding

def embed(text):
    slots = {crc32(word.encode()) % 512 for word in re.findall(r"\\w{5,}", text.lower())}
    return [float(slot in slots) for slot in range(512)] + [crc32(text.encode()) / 2**32]

class ForLangChain(Embeddings):
    def embed_query(self, text): return embed(text)
    def embed_documents(self, texts): return list(map(embed, texts))

class ForLlamaIndex(BaseEmbedding):
    def _get_text_embedding(self, text): return embed(text)
    _get_query_embedding = _aget_query_embedding = _get_text_embedding

langchain_embeddings, llamaindex_embeddings = ForLangChain(), ForLlamaIndex()
"""


LLAMAINDEX = """
from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.node_parser import TokenTextSplitter

from my_models import llamaindex_embeddings

documents = SimpleDirectoryReader("documents").load_data()
chunks = TokenTextSplitter(chunk_size=200).get_nodes_from_documents(documents)
index = VectorStoreIndex(chunks, embed_model=llamaindex_embeddings)

def search(query, k):
    return index.as_retriever(similarity_top_k=k).retrieve(query)
"""
RETRIEVERS = """
dataset: {documents: documents, queries: questions.csv}
systems:
  - {type: bm25, chunks: {characters: 1000}}
  - {name: llamaindex, type: python, function: "with_llamaindex:search", depth: 20}
"""


def write_quotations(workspace, rows):
    """Two columns, as the guide has them."""
    with (workspace.path / "questions.csv").open("w", encoding="utf-8", newline="") as file:
        pairs = ((row["question"], r["content"]) for row in rows for r in row["references"])
        csv.writer(file).writerows([("question", "quotation"), *pairs])


@pytest.mark.extras
def test_the_guide_goes_from_a_folder_and_quotations_to_a_chunk_size(workspace, chroma):
    write_quotations(workspace, chroma)
    run_page("rag.md", workspace, end="## What to fix first")
    assert all(len(config.splitlines()) < 15 for config in examples("rag.md", "systems:"))
    at_k = " ".join(workspace("eval", "sizes.yaml", "-m", "SpanR@3").out.split())
    assert "(characters=250) 0.5953* 582" in at_k and "(characters=4000) 0.9720*▲ 11,048" in at_k
    assert "SpanR@3 qualified (unequal-text): the top 3 holds 11,048 characters for" in at_k
    assert "Compare them at equal length: -m 'SpanR(chars=3000)'" in at_k


@pytest.mark.extras
def test_the_guides_langchain_and_llamaindex_retrievers_are_scored(workspace, chroma):
    write_quotations(workspace, chroma[:40])
    workspace.write("my_models.py", MODELS)
    workspace.write("with_langchain.py", *examples("rag.md", "langchain_core"))
    workspace.write("with_llamaindex.py", LLAMAINDEX)
    workspace.write("retrievers.yaml", RETRIEVERS + examples("rag.md", "with_langchain:")[0])
    output = workspace("eval", "retrievers.yaml", "--format", "json")
    assert (output.status, output.json["findings"]) == (0, [])
    for row in (1, 2):
        assert (
            0.3
            < values(output, row)["SpanR(chars=2000)"]
            < values(output, row)["SpanR(chars=8000)"]
        )
        assert 2000 < output.json["results"][row]["characters"]["5"] < 6000
