# A plan holds one run of a CronJob.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: thumbnails
  namespace: shop
spec:
  schedule: 0 2 * * *
  jobTemplate:
    spec:
      parallelism: 8
      completions: 64
      template:
        spec:
          restartPolicy: OnFailure
          nodeSelector: { shop.example/tier: batch }
          tolerations:
            - { key: shop.example/tier, value: batch, effect: NoSchedule }
          containers:
            - name: thumbnails
              image: registry.example/shop/thumbnails:1.8
              resources:
                requests: { cpu: 1900m, memory: 2Gi }
