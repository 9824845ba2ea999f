from collections import UserDict

import numpy as np
import pytest

import softmanifold as sm

torch = pytest.importorskip("torch")
nn = torch.nn

# Eighths are exact in every floating-point type.
X = np.random.default_rng(0).integers(-16, 16, size=(12, 10)) / 8
GROUPS = np.repeat(np.arange(4), 3)
Y = np.array([1, -1, 1, -1])


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(inplace=True), nn.Dropout(), nn.Flatten())


@pytest.fixture
def images():
    return torch.randn(10, 1, 30, 30, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_tensors_that_require_gradients_work_as_arrays_do(dtype):
    def tensor(value):
        return torch.tensor(value, dtype=dtype, requires_grad=True)

    expected = sm.solve(sm.Samples(X, GROUPS), Y, c=2)
    assert expected.q > 0
    solution = sm.solve(sm.Samples(tensor(X), tensor(GROUPS)), tensor(Y), c=tensor(2))
    assert solution.weights == pytest.approx(expected.weights, abs=1e-4)
    assert np.array_equal(solution.predict(list(tensor(X))), expected.predict(X))
    assert sm.Sphere(tensor(0.5), torch.tensor(3)) == sm.Sphere(0.5, 3)
    blocks = [block.T for block in tensor(X).split(3)]
    assert np.array_equal(sm.io.read_samples(blocks, axes="feature,sample").samples.X, X)
    ours = sm.sklearn.ManifoldSVC(2, fit_intercept=False).fit(tensor(X), Y[GROUPS], tensor(GROUPS))
    assert ours.decision_function(tensor(X)) == pytest.approx(X @ expected.weights, abs=1e-3)


def test_a_tensor_is_used_in_place():
    tensor = torch.tensor(X, dtype=torch.float32, requires_grad=True)
    assert sm.Samples(tensor, GROUPS).X.ctypes.data == tensor.data_ptr()


@pytest.mark.parametrize("tensor", [torch.empty(2, 2, device="meta"), torch.eye(2).to_sparse()])
def test_other_tensors_are_refused(tensor):
    with pytest.raises(ValueError, match="X must be a dense tensor on the CPU"):
        sm.Samples(tensor, [0, 1])


@pytest.mark.parametrize(
    "form",
    [
        lambda images: images,
        lambda images: images.double().numpy(),
        lambda images: torch.utils.data.DataLoader([(image, 0) for image in images], batch_size=3),
    ],
)
def test_activations_are_the_outputs_of_the_layers(model, images, form):
    model[0].eval()
    result = sm.torch.activations(model, form(images), ["", "0"], batch_size=4)
    expected = model[0](images).detach().flatten(1).numpy()
    assert list(result) == ["", "0"]
    np.testing.assert_allclose(result["0"], expected, atol=1e-5)
    np.testing.assert_allclose(result[""], expected.clip(0), atol=1e-5)
    assert [module.training for module in model] == [False, True, True, True]
    assert not any(module._forward_hooks for module in model.modules())


def test_the_projection_is_as_faithful_as_a_gaussian_one(model, images):
    def project(layers="1", **options):
        return sm.torch.activations(model, images, layers, max_features=400, **options)["1"]

    full = sm.torch.activations(model, images, "1", max_features=None)["1"]
    ratios = [
        np.sum(project(seed=seed) ** 2, axis=1) / np.sum(full**2, axis=1) for seed in range(60)
    ]
    assert np.mean(ratios) == pytest.approx(1, abs=0.02)
    assert np.std(ratios) == pytest.approx(np.sqrt(2 / 400), rel=0.2)
    assert project().shape == (10, 400)
    np.testing.assert_allclose(project(["0", "1"], batch_size=3), project(), atol=1e-4)


@pytest.mark.parametrize(
    ("network", "layer", "message"),
    [
        (nn.Sequential(nn.ReLU()), "relu", r"modules of the model, \['', '0'\]; got \['relu'\]"),
        (nn.Sequential(*[nn.ReLU()] * 2), "1", "'1' ran 2 times"),
        (nn.Flatten(0, 2), "", "must put the 10 samples of a batch on its first axis"),
        (nn.Sequential(nn.ReLU()), 1, r"among the 1 in \['0'\]; got 1"),
        (nn.Sequential(nn.ReLU()), [True], r"got \[True\]"),
        (nn.Transformer(2, 2, 2, 2, 2, batch_first=True), 0, "'encoder.layers.0', 'decoder.layers"),
    ],
)
def test_a_fault_is_named(images, network, layer, message):
    with pytest.raises(ValueError, match=message):
        sm.torch.activations(network, images, layer)
    assert network.training


class Reader(nn.Module):
    """Numbers the positions from the first column, as GPT-2 and BERT do."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(20, 8), nn.Embedding(6, 8)
        block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(block, 2)
        self.head = nn.Sequential(nn.Linear(8, 3), nn.Tanh())

    def forward(self, input_ids, attention_mask, labels=None):
        assert labels is None
        states = self.words(input_ids) + self.places(torch.arange(input_ids.shape[1]))
        states = self.encoder(states, src_key_padding_mask=attention_mask == 0)
        return {"loss": states.sum(), "states": states, "logits": self.head(states[:, 0])}


SENTENCES = [[3, 7, 5], [4, 9, 2, 8, 7, 6], [7, 1], [5, 5, 7, 3], [2, 7, 7]]


@pytest.fixture
def reader():
    torch.manual_seed(0)
    return Reader().eval()


def tokenize(sentences, side="right"):
    rows = [(words, [0] * (max(map(len, sentences)) - len(words))) for words in sentences]
    ids = torch.tensor([a + b if side == "right" else b + a for a, b in rows])
    unused = {"token_type_ids": 0 * ids, "text": list(map(str, sentences)), "labels": ids[:, 0]}
    return UserDict(input_ids=ids, attention_mask=(ids > 0).long(), **unused)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(
    ("tokens", "pick"),
    [
        ("first", lambda states, words: states[0]),
        ("last", lambda states, words: states[-1]),
        ("mean", lambda states, words: states.mean(0)),
        (-2, lambda states, words: states[-2]),
        (torch.tensor([1, 4, 0, 2, 1]), lambda states, words: states[words.index(7)]),
        ([1, 4, 0, -2, [1, 2]], lambda states, words: states[np.equal(words, 7)].mean(0)),
        (..., lambda states, words: states[np.equal(words, 7)].mean(0)),
        (lambda states: states.amax(0), lambda states, words: states.amax(0)),
    ],
)
def test_padded_sentences_give_what_each_gives_alone(reader, side, tokens, pick):
    inputs = tokenize(SENTENCES, side)
    tokens = inputs["input_ids"] == 7 if tokens is ... else tokens
    result = sm.torch.activations(reader, inputs, [-1, "", "head"], tokens=tokens, batch_size=2)
    for row, words in enumerate(SENTENCES):
        alone = reader(torch.tensor([words]), torch.ones(1, len(words)))
        expected = pick(alone["states"][0], words).detach()
        np.testing.assert_allclose([result[-1][row], result[""][row]], [expected] * 2, atol=1e-5)
        np.testing.assert_allclose(result["head"][row], alone["logits"][0].detach(), atol=1e-5)


def test_batches_may_be_lists_and_have_their_own_lengths(reader):
    inputs = tokenize(SENTENCES)
    whole = sm.torch.activations(reader, inputs, "encoder.layers.0", tokens="mean")
    lists = {key: inputs[key].tolist() for key in ("input_ids", "attention_mask")}
    for form in lists, [(tokenize(SENTENCES[:2]), "labels"), tokenize(SENTENCES[2:], "left")]:
        result = sm.torch.activations(reader, form, range(2), tokens="mean")
        assert list(result) == [0, 1]
        np.testing.assert_allclose(result[0], whole["encoder.layers.0"], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tokens": None}, "has padding among its tokens"),
        ({"tokens": "cls"}, "tokens must be one of"),
        ({"tokens": 2}, "the 2 real tokens of sample 2"),
        ({"tokens": 0.5}, "got .0.5"),
        ({"tokens": [0] * 4}, "4 entries, but there are more"),
        ({"tokens": [0] * 6}, "6 entries, but there are 5"),
        ({"tokens": tokenize(SENTENCES)["input_ids"] == 0}, "real tokens of sample 0"),
        ({"tokens": tokenize(SENTENCES)["attention_mask"]}, "distinct positions or by 6 booleans"),
        ({"tokens": lambda states: states}, "one shape for all samples"),
        ({"layers": "encoder.layers"}, "was not called"),
        ({"layers": "layers.0"}, r"got \['layers.0'\]; did you mean 'encoder.layers.0'\?"),
        ({"inputs": [{"input_ids": [3, 4], "attention_mask": [1, 1]}]}, r"batches.*got \(2,\)"),
        ({"inputs": {"input_ids": SENTENCES}}, "padding=True"),
        ({"inputs": {"pixels": np.ones((2, 2))}}, "the model's arguments are"),
        ({"inputs": ["a sentence"]}, "what a tokenizer or processor returns, got str"),
    ],
)
def test_a_fault_with_tokens_is_named(reader, change, message):
    arguments = {"inputs": tokenize(SENTENCES), "layers": 0, "tokens": "mean"} | change
    with pytest.raises(ValueError, match=message):
        sm.torch.activations(reader, **arguments)


def test_an_adapter_that_merges_for_evaluation_is_taken_out_again():
    class Adapter(nn.Linear):
        def train(self, mode=True):
            self.merged = not mode
            return super().train(mode)

    network = nn.Sequential(Adapter(3, 3), nn.Sequential(Adapter(3, 3))).train()
    network[1].eval()
    sm.torch.activations(network, torch.ones(2, 3), 0)
    assert (network[0].merged, network[1][0].merged) == (False, True)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_compiled_layers_are_recorded_and_traced_ones_refused(model, images):
    expected = sm.torch.activations(model.eval(), images, "1")["1"]
    compiled = torch.compile(model, backend="eager")
    with torch.no_grad():
        compiled(images)
    for rows in sm.torch.activations(compiled, images, [1, "1", "_orig_mod.1"]).values():
        assert np.array_equal(rows, expected)
    with pytest.raises(ValueError, match="'1' is traced or scripted"):
        sm.torch.activations(torch.jit.trace(model, images), images, "1")
