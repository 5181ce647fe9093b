apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: revenue
value: 1000
description: Served first when nodes are scarce.
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
# Takes its share of every node, which makes small nodes dearer than they look.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: kube-system
spec:
  selector:
    matchLabels: { app: log-agent }
  template:
    metadata:
      labels: { app: log-agent }
    spec:
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: registry.example/log-agent:3.1
          resources:
            requests: { cpu: 100m, memory: 200Mi }
