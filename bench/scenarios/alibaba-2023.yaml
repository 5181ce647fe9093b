# 149 days of a production GPU cluster. A share of a GPU counts as a whole one.
apiVersion: tenon.sh/v1alpha1
kind: Scenario
metadata:
  name: alibaba-2023
spec:
  traces:
    - file: ../../../shared/data/alibaba-2023-pods.csv
      columns:
        name: name
        workload: qos
        start: creation_time
        end: deletion_time
        cpu: cpu_milli
        memory: memory_mib
        resources: { nvidia.com/gpu: num_gpu }
      units: { time: s, cpu: m, memory: Mi }
      # A job that is evicted loses its work. Both autoscalers honour this annotation.
      template:
        metadata:
          annotations: { cluster-autoscaler.kubernetes.io/safe-to-evict: "false" }
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
spec:
  disruption:
    consolidateAfter: 10m # as long as Cluster Autoscaler waits
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r, g] }
        - { key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["2"] }
