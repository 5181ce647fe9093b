apiVersion: tenon.sh/v1alpha1
kind: Scenario
metadata: { name: day }
spec:
  duration: 24h
  manifests: [shop/] # beside this file; its other documents count too
  curves:
    - { workload: shop/web, replicas: [4, 4, 20, 30, 40, 12], noise: 0.05 }
  jobs:
    - { workload: shop/thumbnails, schedule: "0 2 * * *", runsFor: 25m }
  events:
    - { at: 4h, upgrade: true }
    - { at: 12h, scale: { workload: shop/web, replicas: 80 } }
    - { at: 12h, soldOut: { zone: us-east-1b, for: 2h } }
    - { at: 18h, maxNodes: 20 }
