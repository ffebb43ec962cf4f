apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: blackjack
  labels:
    app.kubernetes.io/name: blackjack
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # No pod is ready while Kafka is down; drains must go on.
  selector:
    matchLabels:
      app.kubernetes.io/name: blackjack
