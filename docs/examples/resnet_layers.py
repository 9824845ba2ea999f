"""Follow capacity, radius and dimension through the layers of a pretrained ResNet-18.

    pip install torch safetensors huggingface_hub scikit-image
    python docs/examples/resnet_layers.py [FOLDER]

FOLDER has a subfolder of images for each class, and each class is a manifold. Without it, each
manifold is one of scikit-image's pictures under random shifts, zooms and rotations.
"""

import argparse
from collections import OrderedDict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.torch import load_file
from torch import nn

import softmanifold as sm

LAYERS = ["pixels", "maxpool", "layer1", "layer2", "layer3", "layer4", "global_pool"]
PICTURES = (
    "astronaut brick camera cat cell clock coffee coins grass gravel hubble_deep_field "
    "immunohistochemistry logo moon page retina rocket text"
)
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
SIZE = 224


class Block(nn.Module):
    """A residual block, with the names that the published weights use."""

    def __init__(self, before, after):
        """Map `before` channels to `after`, halving the image if they double."""
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)]
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Identity()

    def forward(self, x):
        """Apply the block."""
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def resnet18():
    """Build the network here, so that the example needs neither timm nor torchvision."""
    parts = OrderedDict(
        pixels=nn.Identity(),
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for stage, (before, after) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        parts[f"layer{stage}"] = nn.Sequential(Block(before, after), Block(after, after))
    parts.update(global_pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(512, 1000))
    model = nn.Sequential(parts)
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return model


def views(n_samples):
    """Yield each picture's name with random views of it."""
    import skimage.data

    rng = np.random.default_rng(0)
    for name in PICTURES.split():
        picture = Image.fromarray(getattr(skimage.data, name)()).convert("RGB")
        picture = ImageOps.fit(picture, (400, 400))
        for _ in range(n_samples):
            (x, y), half = rng.uniform(170, 230, size=2), rng.uniform(100, 135)
            turned = picture.rotate(rng.uniform(-15, 15), Image.Resampling.BILINEAR, center=(x, y))
            yield name, turned.crop((x - half, y - half, x + half, y + half))


def photographs(folder, n_samples):
    """Yield each subfolder's name with its first images."""
    for subfolder in sorted(path for path in folder.iterdir() if path.is_dir()):
        files = sorted(subfolder.glob("[!.]*"))
        files = [file for file in files if file.suffix.lower() in (".jpg", ".jpeg", ".png")]
        for file in files[:n_samples]:
            yield subfolder.name, ImageOps.exif_transpose(Image.open(file)).convert("RGB")


def as_input(image):
    """Return an image as the network was trained to see it, shape (3, SIZE, SIZE)."""
    pixels = np.asarray(ImageOps.fit(image, (SIZE, SIZE)), dtype=np.float32) / 255
    return torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)


def main():
    """Collect the activations, analyse them and plot."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="one subfolder of images per class")
    parser.add_argument("--samples", type=int, default=20, help="images per manifold")
    parser.add_argument("--output", default="resnet_layers.png", help="file for the plot")
    options = parser.parse_args()
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    n = options.samples
    images = photographs(options.folder, n) if options.folder else views(n)
    pairs = [(name, as_input(image)) for name, image in images]
    if not pairs:
        parser.error("found no subfolder with .jpg or .png images")
    groups, inputs = zip(*pairs, strict=True)

    activations = sm.torch.activations(resnet18(), torch.stack(inputs), LAYERS, max_features=2000)
    layers = {name: sm.Samples(X, groups) for name, X in activations.items()}
    results = sm.analyze(layers, shuffle=True, n_repeats=2, soft=False, predict=False, joint=False)

    for name, result in results.items():
        print(f"{name:12} {result}")
    figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    for ax, quantity in zip(axes, ["hard", "radius", "dimension"], strict=True):
        sm.plot.layers(results, ax, y=quantity, ordered=True)
    figure.savefig(options.output, dpi=80)


if __name__ == "__main__":
    main()
