# One replica in each zone, each with a disk of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders-db
  namespace: shop
spec:
  replicas: 3
  serviceName: orders-db
  selector:
    matchLabels: { app: orders-db }
  template:
    metadata:
      labels: { app: orders-db }
    spec:
      priorityClassName: revenue
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: { app: orders-db }
      containers:
        - name: orders-db
          image: registry.example/shop/orders-db:1.8
          resources:
            requests: { cpu: 1500m, memory: 12Gi }
          volumeMounts:
            - { name: data, mountPath: /var/lib/data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: gp3
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 200Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orders-db
  namespace: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: orders-db }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
    spec:
      containers:
        - name: search
          image: registry.example/shop/search:1.8
          resources:
            requests: { cpu: 1, memory: 6Gi }
