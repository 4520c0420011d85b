apiVersion: v2
name: streameval
description: Live accuracy, precision, recall and F1 of a classifier, from Kafka to Prometheus
type: application
version: 0.1.0
appVersion: "0.1.0"
