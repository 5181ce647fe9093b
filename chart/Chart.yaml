apiVersion: v2
name: tenon
description: A Kubernetes node autoscaler for EC2 that packs by price and explains every decision
type: application
version: 0.1.0
appVersion: "0.1.0"
