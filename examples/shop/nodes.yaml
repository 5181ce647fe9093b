# How nodes are launched, which ones may be, and how many at most.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: shop-nodes
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: { karpenter.sh/discovery: shop }
  securityGroupSelectorTerms:
    - tags: { karpenter.sh/discovery: shop }
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs: { volumeSize: 50Gi, volumeType: gp3, encrypted: true }
---
# Services run on demand, and are left alone during office hours unless a node is empty.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: services
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
        - { key: karpenter.k8s.aws/instance-generation, operator: Gte, values: ["5"] }
  limits:
    cpu: 200
  disruption:
    consolidateAfter: 5m
    budgets:
      - nodes: 10%
      - { nodes: "0", reasons: [Underutilized, Drifted], schedule: 0 8 * * mon-fri, duration: 10h }
---
# Work that can be interrupted runs on spot, on either architecture.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: batch
spec:
  template:
    metadata:
      labels: { shop.example/tier: batch }
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      taints:
        - { key: shop.example/tier, value: batch, effect: NoSchedule }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
        - { key: karpenter.k8s.aws/instance-generation, operator: Gte, values: ["6"] }
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 1m
---
apiVersion: tenon.sh/v1alpha1
kind: ClusterLimit
metadata:
  name: default
spec:
  maxNodes: 20
  replacementSlots: 1
