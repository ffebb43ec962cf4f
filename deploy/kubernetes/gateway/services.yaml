# The casino's own servers call this. Any replica serves any session.
apiVersion: v1
kind: Service
metadata:
  name: blackjack-gateway
spec:
  selector:
    app.kubernetes.io/name: blackjack-gateway
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# This only lets Prometheus find each pod, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: blackjack-gateway-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: blackjack-gateway
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Browsers reach only /play/. The controller must not buffer its answers, since some are streams.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blackjack-gateway
spec:
  tls:
    - {hosts: [blackjack.casino.example], secretName: blackjack-gateway-tls}
  rules:
    - host: blackjack.casino.example
      http:
        paths:
          - path: /play/
            pathType: Prefix
            backend:
              service: {name: blackjack-gateway, port: {name: http}}
