apiVersion: v2
name: ibmedic
description: Diagnostics for InfiniBand and RoCE fabrics
version: 0.1.0
appVersion: 0.1.0
