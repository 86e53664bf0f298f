import faiss
import numpy as np
import pytest

from hermes_assets import Codebook
from hermes_assets.quantizer.book import auto_size


def clustered(n, width=48, seed=0):
    """Unit vectors around 40 topics, far from the origin as real embeddings are."""
    topics = np.random.default_rng(99).normal(size=(40, width))
    random = np.random.default_rng(seed)
    points = topics[random.integers(40, size=n)] + random.normal(size=(n, width)) + 0.5
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def book():
    return Codebook.fit(clustered(8000), size=32)


def plain_codes(book, vectors):
    moved = vectors.astype(np.float64) @ book.weight.T + book.bias
    residual, codes = moved / np.linalg.norm(moved, axis=1, keepdims=True), []
    for words in book.centroids:
        codes.append(((residual[:, None] - words) ** 2).sum(2).argmin(1))
        residual = residual - words[codes[-1]]
    return np.stack(codes, axis=1)


@pytest.mark.parametrize("scale", [1, 0.01, 30])
def test_codes_are_the_nearest_codewords(book, scale):
    vectors = clustered(20_000, seed=1) * scale
    assert (book.encode(vectors) == plain_codes(book, vectors)).all(1).mean() >= 0.9999


def test_the_transform_is_an_orthogonal_map_with_a_small_bias(book):
    assert np.allclose(book.weight @ book.weight.T, np.eye(48), atol=1e-5)
    assert np.linalg.norm(book.bias) < 0.3
    assert np.allclose(np.linalg.norm(book.transform(clustered(10)), axis=1), 1)


def test_l1_ties_with_kmeans_in_the_embeddings_own_space(book):
    held_out = clustered(8000, seed=2)
    kmeans = faiss.Kmeans(48, 32, niter=10, seed=0)
    kmeans.train(clustered(8000))

    def cosine(labels):
        return sum(np.linalg.norm(held_out[labels == c].sum(0)) for c in range(32)) / len(labels)

    assert cosine(book.encode(held_out)[:, 0]) > cosine(kmeans.assign(held_out)[1]) - 0.003


def test_a_seed_gives_one_codebook_and_it_survives_saving(book, tmp_path):
    Codebook.fit(clustered(8000), size=32).save(tmp_path / "book")
    assert Codebook.load(tmp_path / "book").to_bytes() == book.to_bytes()


@pytest.mark.parametrize("bad", [np.nan, np.inf, 0])
def test_a_bad_vector_is_named_and_gets_no_code(book, bad):
    vectors = clustered(9000)
    vectors[8500] = bad
    with pytest.raises(ValueError, match="Vector 8500"):
        book.encode(vectors)


@pytest.mark.parametrize(("n", "width"), [(1, 1), (2, 3), (80, 1025)])
def test_auto_size_works_for_any_shape(n, width):
    vectors = clustered(n, width)
    assert Codebook.fit(vectors, size="auto").encode(vectors).shape == (n, 3)


def test_auto_size_leaves_39_vectors_a_codeword():
    assert [auto_size(n) for n in (1, 77, 78, 9983, 9984, 10**7)] == [1, 1, 2, 128, 256, 256]
