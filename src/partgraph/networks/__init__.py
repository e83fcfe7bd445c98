"""The pretrained networks: their weights, their ONNX graphs and what is read from them."""
