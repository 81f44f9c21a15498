"""A CNN as torch's tutorials would train it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import StratifiedGroupKFold
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def usual_cnn(
    trial: Any, features: pd.DataFrame, labels: np.ndarray, patients: np.ndarray, max_epochs: int = 80
) -> Callable[[pd.DataFrame], np.ndarray]:
    """Convolution, ReLU, dropout and a dense layer; AdamW on batches of 32, stopped early."""
    mirnas = features.columns.str.split("|").str[0]
    cells = np.argsort(mirnas, kind="stable").reshape(mirnas.nunique(), -1)

    def tensor(frame: pd.DataFrame) -> torch.Tensor:
        return torch.tensor(frame.to_numpy()[:, cells.T], dtype=torch.float32)

    channels, height = (
        trial.suggest_categorical("channels", [4, 8]),
        trial.suggest_categorical("height", [3, 5]),
    )
    network = nn.Sequential(
        nn.Conv1d(cells.shape[1], channels, height, padding="same"),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(trial.suggest_float("dropout", 0.1, 0.5)),
        nn.Linear(channels * len(cells), labels.max() + 1),
    )
    optimiser = torch.optim.AdamW(network.parameters(), lr=trial.suggest_float("rate", 3e-4, 3e-3, log=True))
    loss = nn.CrossEntropyLoss(weight=torch.tensor(1 / np.bincount(labels), dtype=torch.float32))
    inputs, targets = tensor(features), torch.tensor(labels, dtype=torch.long)
    seen, unseen = next(StratifiedGroupKFold(5).split(labels, labels, patients))
    batches = DataLoader(TensorDataset(inputs[seen], targets[seen]), batch_size=32, shuffle=True)
    least, best_epoch, best = np.inf, 0, {}
    for epoch in range(max_epochs):
        network.train()
        for batch, truth in batches:
            optimiser.zero_grad()
            loss(network(batch), truth).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            held_out = float(loss(network(inputs[unseen]), targets[unseen]))
        if held_out < least:
            least, best_epoch = held_out, epoch
            best = {key: value.clone() for key, value in network.state_dict().items()}
        elif epoch - best_epoch >= 10:
            break
    network.load_state_dict(best)
    return lambda frame: network(tensor(frame)).detach().double().softmax(dim=1).numpy()
