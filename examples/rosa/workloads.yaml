apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: shop
spec:
  replicas: 6
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      nodeSelector: { autonode: "true" }
      containers:
        - name: storefront
          image: registry.example.com/storefront
          resources:
            requests: { cpu: "1", memory: 2Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: build
  namespace: shop
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: OnFailure
      nodeSelector: { karpenter.sh/nodepool: builds }
      tolerations:
        - { key: builds, operator: Exists }
      containers:
        - name: build
          image: registry.example.com/builder
          resources:
            requests: { cpu: "3", memory: 6Gi, ephemeral-storage: 200Gi }
