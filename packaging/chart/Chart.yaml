apiVersion: v2
name: derig
description: Rules that make a plain deletion safe
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
