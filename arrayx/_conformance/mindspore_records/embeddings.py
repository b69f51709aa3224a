"""Records of embeddings, in matrices and in tables."""

_KEYS = "[2, 0, 2]"

RECORDS = {
    "Embedding": "f(rows, a)",
    "EmbeddingDenseBackward": "f(a, [2, 0, 2], 4, 0, True)",
}
VALUE_RECORDS = {
    "EmbeddingApplySgd EmbeddingApplyAdaGrad": f"updated(f, 0.1, b, {_KEYS}, 1, 4)",
    "EmbeddingApplyRmsprop": f"updated(f, 0.1, 0.9, 0.5, 1e-3, b, {_KEYS}, 1, 4)",
    "EmbeddingApplyFtrl": f"updated(f, 0.1, -0.5, 0.1, 0.1, b, {_KEYS}, 1, 4)",
    "EmbeddingApplyAdam": f"updated(f, 0.9, 0.99, 0.1, 0.9, 0.99, 1e-3, b, {_KEYS}, 1, 4)",
    "EmbeddingApplyAdamW": f"updated(f, 1, 1, 0.1, 0.1, 0.9, 0.99, 1e-3, b, {_KEYS}, None, 1, 4)",
    "EmbeddingTableEvict": "updated(f, 5, 2)",
    "EmbeddingFeatureMappingFind": "exported(lambda folder, name: f(name, 3))",
    "EmbeddingFeatureMappingFileSize": "exported(lambda folder, name: f(folder, name, -1, 4))",
    "EmbeddingFeatureMappingImport": "exported(lambda *where: f(*where, 3, -1, 4, False))",
}
