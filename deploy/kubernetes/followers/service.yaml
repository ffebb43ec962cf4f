# This only lets Prometheus find each follower, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: blackjack-followers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: blackjack-follower
  ports:
    - {name: http, port: 8000, targetPort: http}
