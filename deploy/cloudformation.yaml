AWSTemplateFormatVersion: "2010-09-09"
Description: The IAM role and the interruption queue of Tenon, for one cluster

Parameters:
  ClusterName:
    Type: String
    Description: The same as Tenon's --cluster-name
    AllowedPattern: '[\w.-]{1,100}'
  NodeRoleArns:
    Type: CommaDelimitedList
    Description: The roles that EC2NodeClasses may give to nodes, directly or through an instance profile

Resources:
  ControllerRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [{ Ref: ControllerPolicy }]
      # For EKS Pod Identity. With IRSA, attach ControllerPolicy to a role of your own.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: pods.eks.amazonaws.com }
            Action: ["sts:AssumeRole", "sts:TagSession"]

  ControllerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # These actions cannot be narrowed to resources.
          - Sid: ReadEc2
            Effect: Allow
            Action:
              - ec2:DescribeCapacityReservations
              - ec2:DescribeImages
              - ec2:DescribeInstanceStatus
              - ec2:DescribeInstanceTypeOfferings
              - ec2:DescribeInstanceTypes
              - ec2:DescribeInstances
              - ec2:DescribeLaunchTemplates
              - ec2:DescribePlacementGroups
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSpotPriceHistory
              - ec2:DescribeSubnets
            Resource: "*"
            Condition:
              StringEquals:
                aws:RequestedRegion: { Ref: "AWS::Region" }
          - Sid: ReadPrices
            Effect: Allow
            Action: pricing:GetProducts
            Resource: "*"
          # Add the parameters that your amiSelectorTerms name in ssmParameter.
          - Sid: ReadImageAliases
            Effect: Allow
            Action: ssm:GetParameter
            Resource:
              Fn::Sub: "arn:${AWS::Partition}:ssm:${AWS::Region}::parameter/aws/service/*"
          - Sid: ReadCluster
            Effect: Allow
            Action: eks:DescribeCluster
            Resource:
              Fn::Sub: "arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}"

          # Images, subnets and reservations may be shared from other accounts.
          - Sid: LaunchWith
            Effect: Allow
            Action: ["ec2:CreateFleet", "ec2:RunInstances"]
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:capacity-reservation/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:image/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:placement-group/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:snapshot/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*"
          - Sid: LaunchFromOwnTemplates
            Effect: Allow
            Action: ["ec2:CreateFleet", "ec2:RunInstances"]
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:launch-template/*"
            Condition:
              StringEquals:
                aws:ResourceTag/eks:eks-cluster-name: { Ref: ClusterName }
              StringLike:
                aws:ResourceTag/karpenter.sh/nodepool: "*"
          - Sid: CreateOnlyWithOwnershipTags
            Effect: Allow
            Action: ["ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances"]
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:fleet/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:spot-instances-request/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*"
            Condition:
              StringEquals:
                aws:RequestTag/eks:eks-cluster-name: { Ref: ClusterName }
              StringLike:
                aws:RequestTag/karpenter.sh/nodepool: "*"
          - Sid: TagWhileCreating
            Effect: Allow
            Action: ec2:CreateTags
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:fleet/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:spot-instances-request/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*"
            Condition:
              StringEquals:
                aws:RequestTag/eks:eks-cluster-name: { Ref: ClusterName }
                ec2:CreateAction: [CreateFleet, CreateLaunchTemplate, RunInstances]
              StringLike:
                aws:RequestTag/karpenter.sh/nodepool: "*"
          - Sid: NameOwnInstances
            Effect: Allow
            Action: ec2:CreateTags
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"
            Condition:
              StringEquals:
                aws:ResourceTag/eks:eks-cluster-name: { Ref: ClusterName }
              StringLike:
                aws:ResourceTag/karpenter.sh/nodepool: "*"
              ForAllValues:StringEquals:
                aws:TagKeys: [Name, karpenter.sh/nodeclaim]
          - Sid: DeleteOwn
            Effect: Allow
            Action: ["ec2:DeleteLaunchTemplate", "ec2:TerminateInstances"]
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"
              - Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:launch-template/*"
            Condition:
              StringEquals:
                aws:ResourceTag/eks:eks-cluster-name: { Ref: ClusterName }
              StringLike:
                aws:ResourceTag/karpenter.sh/nodepool: "*"

          - Sid: PassNodeRoles
            Effect: Allow
            Action: iam:PassRole
            Resource: { Ref: NodeRoleArns }
            Condition:
              StringEquals:
                iam:PassedToService: [ec2.amazonaws.com, ec2.amazonaws.com.cn]
          # Leave this one out if every EC2NodeClass has an instanceProfile in place of a role.
          - Sid: KeepOwnInstanceProfiles
            Effect: Allow
            Action:
              - iam:AddRoleToInstanceProfile
              - iam:CreateInstanceProfile
              - iam:DeleteInstanceProfile
              - iam:RemoveRoleFromInstanceProfile
              - iam:TagInstanceProfile
            Resource:
              Fn::Sub: "arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/karpenter/${AWS::Region}/${ClusterName}/*"
          - Sid: ReadInstanceProfiles
            Effect: Allow
            Action: ["iam:GetInstanceProfile", "iam:ListInstanceProfiles"]
            Resource:
              Fn::Sub: "arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*"

          - Sid: ReadInterruptions
            Effect: Allow
            Action: ["sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"]
            Resource: { "Fn::GetAtt": [InterruptionQueue, Arn] }

  InterruptionQueue:
    Type: AWS::SQS::Queue
    Properties:
      # A warning that is older than this is of no use.
      MessageRetentionPeriod: 300
      SqsManagedSseEnabled: true

  InterruptionQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{ Ref: InterruptionQueue }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Whoever can send to this queue can have nodes drained, so only the two rules below may.
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: { "Fn::GetAtt": [InterruptionQueue, Arn] }
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - Fn::GetAtt: [InstanceRule, Arn]
                  - Fn::GetAtt: [HealthRule, Arn]
          - Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: { "Fn::GetAtt": [InterruptionQueue, Arn] }
            Condition:
              Bool:
                aws:SecureTransport: false

  InstanceRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Capacity Reservation Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
          - EC2 Instance State-change Notification
          - EC2 Spot Instance Interruption Warning
      Targets:
        - Id: queue
          Arn: { "Fn::GetAtt": [InterruptionQueue, Arn] }

  HealthRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
      Targets:
        - Id: queue
          Arn: { "Fn::GetAtt": [InterruptionQueue, Arn] }

Outputs:
  ControllerRoleArn:
    Description: For the Pod Identity association of Tenon's ServiceAccount
    Value: { "Fn::GetAtt": [ControllerRole, Arn] }
  ControllerPolicyArn:
    Value: { Ref: ControllerPolicy }
  InterruptionQueueName:
    Description: For --interruption-queue
    Value: { "Fn::GetAtt": [InterruptionQueue, QueueName] }
