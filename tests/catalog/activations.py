from ._entries import maps, normal

maps("ReLU", "nn.relu(x)", "F.relu(x)", backward="ReluGrad", x=normal(3, 4))
