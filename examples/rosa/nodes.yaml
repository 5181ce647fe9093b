# tenon plan -f examples/rosa --profile rosa
#
# On-demand nodes that follow the control plane's version. The class `default` is always there.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: services
spec:
  template:
    metadata:
      labels: { autonode: "true" }
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: karpenter.k8s.aws/instance-cpu, operator: Gte, values: ["4"] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
---
# Nodes with a large disk, which stay on one release.
apiVersion: karpenter.hypershift.openshift.io/v1
kind: OpenshiftEC2NodeClass
metadata:
  name: builds
spec:
  version: 4.22.0
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs: { volumeSizeGiB: 500, volumeType: GP3, encrypted: Encrypted }
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: builds
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: builds }
      # Also keeps the scheduler from putting routers and monitoring on spot.
      taints:
        - { key: builds, effect: NoSchedule }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
