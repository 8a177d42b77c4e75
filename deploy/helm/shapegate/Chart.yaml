apiVersion: v2
name: shapegate
description: A reverse proxy that holds the JSON answers of language models to their schema and rules
version: 0.1.0
appVersion: "0.1.0"
# For the sleep in preStop: the image has no shell.
kubeVersion: ">=1.30.0-0"
