"""Vision networks with random weights. The deep ones are cut to a few blocks of each kind."""

import timm
import torch
from torch import nn
from torch.nn import functional
from torchvision import models


def conv(inputs, outputs, kernel=1, stride=1, groups=1, activation=nn.SiLU):
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


class Yolo(nn.Module):
    """Focus, a split block, SPPF and an upsampled join, which versions 5 to 11 share."""

    def __init__(self, head):
        super().__init__()
        self.stem, self.wide, self.down = conv(12, 16, 3), conv(16, 32, 3, 2), conv(48, 32, 3, 2)
        self.inner = nn.Sequential(
            conv(16, 16, 3, activation=nn.Mish), conv(16, 16, 3, activation=nn.LeakyReLU)
        )
        self.pooled, self.joined, self.head = conv(128, 32), conv(80, 32), head

    def forward(self, x):
        x = torch.cat([x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]], 1)
        a, b = self.wide(self.stem(x)).chunk(2, 1)
        fine = torch.cat([a, b, b + self.inner(b)], 1)
        pools = [self.down(fine)]
        pools += [functional.max_pool2d(pools[0], size, 1, size // 2) for size in (5, 9, 13)]
        coarse = functional.interpolate(self.pooled(torch.cat(pools, 1)), scale_factor=2)
        return self.head(self.joined(torch.cat([coarse, fine], 1)))


def cell_grid(height, width):
    return torch.stack(torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy"), -1).float()


class Head5(nn.Module):
    """Anchors, with the boxes written in place."""

    def __init__(self):
        super().__init__()
        self.raw = nn.Conv2d(32, 3 * 9, 1)

    def forward(self, x):
        batch, _, height, width = x.shape
        y = self.raw(x).view(batch, 3, 9, height, width).permute(0, 1, 3, 4, 2).sigmoid()
        y[..., 0:2] = (y[..., 0:2] * 2 - 0.5 + cell_grid(height, width)) / 4
        y[..., 2:4] = (y[..., 2:4] * 2) ** 2 * torch.arange(1.0, 7).view(1, 3, 1, 1, 2)
        return y.reshape(batch, -1, 9)


class Head11(nn.Module):
    """Attention over the map, distances as distributions, and the best rows picked without NMS."""

    def __init__(self):
        super().__init__()
        self.qkv, self.place, self.raw = conv(32, 64), conv(32, 32, 3, groups=32), nn.Conv2d(32, 36, 1)

    def forward(self, x):
        batch, _, height, width = x.shape
        q, k, v = self.qkv(x).view(batch, 2, 32, -1).split([8, 8, 16], 2)
        attention = (q.transpose(-2, -1) @ k * 8**-0.5).softmax(-1)
        x = x + (v @ attention.transpose(-2, -1)).view(x.shape) + self.place(v.reshape(x.shape))
        bins, scores = self.raw(x).flatten(2).split([32, 4], 1)
        bins = bins.view(batch, 4, 8, -1).transpose(2, 1).softmax(1)
        before, after = functional.conv2d(bins, torch.arange(8.0).view(1, 8, 1, 1))[:, 0].chunk(2, 1)
        points = cell_grid(height, width).view(-1, 2).T + 0.5
        boxes = torch.cat([points - before, points + after], 1)
        best, rows = scores.amax(1).topk(5)
        return torch.cat([boxes, scores.sigmoid()], 1), best, boxes.gather(2, rows[:, None].repeat(1, 4, 1))


class Ssd(nn.Module):
    """SSDlite up to its scores and box offsets."""

    def __init__(self):
        super().__init__()
        self.whole = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=5)

    def forward(self, x):
        raw = self.whole.head(list(self.whole.backbone(x).values()))
        return raw["cls_logits"].softmax(-1), raw["bbox_regression"]


class Dense(nn.Module):
    """What decoders of masks, points and deformable attention use."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.ReflectionPad2d(1), nn.Conv2d(3, 16, 3, 2), nn.GroupNorm(4, 16), nn.PReLU(16)),
            *(nn.Conv2d(16, 16, 3, dilation=2), nn.InstanceNorm2d(16, affine=True), nn.ELU()),
            *(nn.ConvTranspose2d(16, 16, 4, 2, 1), nn.BatchNorm2d(16), nn.PixelShuffle(2)),
            *(nn.AvgPool2d(3, 2, 1, ceil_mode=True), nn.Upsample((24, 20), mode="bilinear")),
        )

    def forward(self, x):
        y = self.layers(x)
        moved = functional.grid_sample(y, y[:, :2].permute(0, 2, 3, 1).tanh(), align_corners=False)
        return functional.normalize(moved), torch.einsum("bchw,bdhw->bcd", y, moved)


class BiReal(nn.Module):
    """Binary layers with real shortcuts, and the estimators of the gradient still in the graph."""

    def __init__(self):
        super().__init__()
        self.stem = conv(3, 16, 3, 4, activation=nn.Identity)
        self.weights = nn.Parameter(torch.randn(2, 16, 16, 3, 3) / 10)
        self.after = nn.ModuleList(nn.BatchNorm2d(16) for _ in self.weights)

    def forward(self, x):
        x = self.stem(x)
        for weights, norm in zip(self.weights, self.after, strict=True):
            smooth = torch.where(x < 0, x * x + 2 * x, 2 * x - x * x)
            size, clipped = weights.abs().mean((1, 2, 3), keepdim=True), weights.clamp(-1, 1)
            x = x + norm(
                functional.conv2d(
                    x.sign() - smooth + smooth, size * weights.sign() - clipped + clipped, padding=1
                )
            )
        return x


NETWORKS = {
    "resnet": lambda: models.ResNet(models.resnet.Bottleneck, [2, 1, 1, 1], groups=2, width_per_group=16),
    "mobilenet_v2": lambda: models.mobilenet_v2(width_mult=0.5),
    "mobilenet_v3": models.mobilenet_v3_small,
    "efficientnet": lambda: timm.create_model("tf_efficientnet_b0"),
    "squeezenet": models.squeezenet1_1,
    "shufflenet": lambda: models.ShuffleNetV2([2, 2, 2], [24, 116, 232, 464, 1024]),
    "convnext": lambda: timm.create_model(
        "convnext_tiny", depths=(1, 1, 1, 1), dims=(24, 48, 96, 192), ls_init_value=0.5
    ),
    "vit": lambda: timm.create_model("vit_tiny_patch16_224", depth=2, img_size=96),
    "torchvision_vit": lambda: models.VisionTransformer(96, 16, 2, 2, 32, 64),
    "swin": lambda: models.SwinTransformer([4, 4], 16, [2, 2], [2, 2], [4, 4]),
    "ssd": Ssd,
    "yolo5": lambda: Yolo(Head5()),
    "yolo11": lambda: Yolo(Head11()),
    "dense": Dense,
    "bireal": BiReal,
}
