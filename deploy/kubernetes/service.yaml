# Commands travel by Kafka. This only lets Prometheus find each pod, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: blackjack
  labels:
    app.kubernetes.io/name: blackjack
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: blackjack
  ports:
    - {name: http, port: 8000, targetPort: http}
