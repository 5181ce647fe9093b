image:
  # Required. Build it from the Dockerfile, and push it to a registry of yours.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# aws, or simulated to try Tenon on a test cluster.
cloud: aws
# Logs what Tenon would do. The ServiceAccount then gets no permission to write.
dryRun: false
logLevel: info

# But for region, the names are those of Karpenter's chart. Empty ones keep Tenon's defaults.
settings:
  # Required on AWS.
  clusterName: ""
  # Sets AWS_REGION, where EKS does not.
  region: ""
  clusterEndpoint: ""
  clusterCABundle: ""
  interruptionQueue: ""
  isolatedVPC: ""
  vmMemoryOverheadPercent: ""
  reservedENIs: ""
  batchIdleDuration: ""
  batchMaxDuration: ""
  preferencePolicy: ""
  minValuesPolicy: ""
  # Such as {nodeRepair: false}.
  featureGates: {}

# The name of Karpenter's Lease. Tenon does not act while that is being renewed.
karpenterLease: karpenter-leader-election
# NAMESPACE/NAME of a ConfigMap whose key limit.yaml holds a ClusterLimit.
limitConfigMap: ""
# coexist, or scale to let Tenon change the replicas of OpenShift and Cluster API machine pools.
machinePools: coexist

# For OpenShift with a hosted control plane. Install the release in the management cluster, in that control plane's namespace.
hosted:
  # NAMESPACE/NAME of the HostedCluster. Setting it turns hosted mode on.
  cluster: ""
  # The Secret whose key kubeconfig names the guest.
  kubeconfigSecret: hcco-kubeconfig
  # The Secret whose key credentials holds an AWS profile, as AutoNode makes it. Leave it empty to give credentials another way.
  credentialsSecret: karpenter-credentials
  # Required with that Secret: the image of the Deployment control-plane-operator, which mints the profile's token.
  tokenMinterImage: ""
  # Renders only a ServiceAccount and its roles, to apply to the guest, for a kubeconfig with fewer rights than the default.
  guestAccountOnly: false

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  create: true
  # The release's full name by default.
  name: ""
  # For IAM roles for service accounts: {eks.amazonaws.com/role-arn: ...}. Pod Identity needs none.
  annotations: {}
rbac:
  # Lets Tenon patch Deployments, which it does only to those that ask to be moved without downtime.
  restartDeployments: true

replicas: 2
podDisruptionBudget:
  maxUnavailable: 1
priorityClassName: system-cluster-critical
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 2Gi
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# Default resolves through the node, so Tenon starts even while the cluster's DNS pods wait for a node.
# Hosted mode always uses ClusterFirst.
dnsPolicy: Default
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
# Replaces the default, which keeps the replicas off Tenon's own nodes and apart from each other.
affinity: {}

ports:
  metrics: 8080
  probes: 8081

# After `helm uninstall`, a Job takes Tenon's taints off the nodes. In hosted mode, run `tenon cleanup` yourself.
cleanupOnUninstall: true

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alertRules: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  labels: {}
