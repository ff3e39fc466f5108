apiVersion: v2
name: pacer
description: Keeps F5 BIG-IP in step with Marathon
type: application
# `make dist` puts the release's version in both.
version: 0.0.0-dev
appVersion: dev
# Field selectors on custom resources are on by default from 1.31.
kubeVersion: ">=1.31.0-0"
keywords: [marathon, mesos, f5, bigip, load-balancer]
